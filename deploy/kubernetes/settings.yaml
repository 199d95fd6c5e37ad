apiVersion: v1
kind: ConfigMap
metadata:
  name: hushmath-settings
data:
  # server, dealer, proxy or player
  ROLE: server
  # The rest of its entry in network.toml. The address is where the others reach the Service `hushmath`.
  NAME: server
  ADDRESS: mpc.example.org:7400
  # Only a player has one.
  OWNER: ""
