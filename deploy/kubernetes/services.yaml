# For the members. They pin the daemon's key, so the balancer must pass TCP through untouched.
apiVersion: v1
kind: Service
metadata:
  name: hushmath
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: hushmath
  ports:
    - name: members
      port: 7400
      targetPort: members
---
# For Prometheus, inside the cluster.
apiVersion: v1
kind: Service
metadata:
  name: hushmath-monitor
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: hushmath
  ports:
    - name: monitor
      port: 7401
      targetPort: monitor
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hushmath
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hushmath
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 7400
    - ports:
        - port: 7401
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
