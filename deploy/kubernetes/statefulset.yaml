apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hushmath
spec:
  # Never more: a second pod would make a key of its own, and get half of the first one's callers.
  replicas: 1
  # So that a pod that never became ready does not hold up the change that mends it.
  podManagementPolicy: Parallel
  serviceName: hushmath-monitor
  selector:
    matchLabels:
      app.kubernetes.io/name: hushmath
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hushmath
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every mount would open the private key to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # Makes the key in the volume, or keeps the one that is there, and logs its entry.
        - name: setup
          # Put your registry before the name.
          image: &image hushmath:0.2.0
          command:
            - sh
            - -euc
            - |
              trap 'exit 1' TERM
              hushmath keygen --home home --name "$NAME" --role "$ROLE" --address "$ADDRESS" \
                ${OWNER:+--owner "$OWNER"}
              echo "Waiting for network.toml in the ConfigMap hushmath-network." >&2
              until [ -s /etc/hushmath/network.toml ]; do sleep 2; done
              ln -sf /etc/hushmath/network.toml home/network.toml
          envFrom: &settings
            - configMapRef:
                name: hushmath-settings
          volumeMounts: &mounts
            - name: state
              mountPath: /var/lib/hushmath
            # The whole folder: a file mounted by subPath is never updated.
            - name: network
              mountPath: /etc/hushmath
              readOnly: true
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # The daemon refuses a job that this much memory cannot hold.
          resources: &resources
            requests:
              cpu: "1"
              memory: 4Gi
            limits:
              memory: 4Gi
      containers:
        - name: daemon
          image: *image
          command: ["hushmath-$(ROLE)"]
          args:
            - --home=home
            - --listen=0.0.0.0:7400
            - --monitor=0.0.0.0:7401
            - --log-format=json
            # For each member, so keep it well under the claim's size.
            - --max-stored=10GB
          ports:
            - name: members
              containerPort: 7400
            - name: monitor
              containerPort: 7401
          # The kubelet has no member's key, so it cannot probe port 7400.
          startupProbe:
            httpGet: &health
              path: /healthz
              port: monitor
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # Both are patient: a job can keep every core busy, and a restart aborts one under spdz.
          readinessProbe:
            httpGet: *health
            timeoutSeconds: 5
            failureThreshold: 6
          livenessProbe:
            httpGet: *health
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          envFrom: *settings
          volumeMounts: *mounts
          securityContext: *restricted
          resources: *resources
      volumes:
        - name: network
          configMap:
            name: hushmath-network
            # It cannot be written before this pod has made its key.
            optional: true
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
