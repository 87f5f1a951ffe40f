# Adds to kube-prometheus's own policy, which would keep alertgate from polling.
# Apply it only beside that policy: alone, it would shut Prometheus out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: alertmanager-from-alertgate
  namespace: monitoring
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: alertmanager, app.kubernetes.io/instance: main}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: alertgate}
      ports:
        - port: 9093
