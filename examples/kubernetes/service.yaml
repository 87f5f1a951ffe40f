apiVersion: v1
kind: Service
metadata:
  name: alertgate
  labels: {app.kubernetes.io/name: alertgate}
spec:
  selector: {app.kubernetes.io/name: alertgate}
  ports:
    - {name: web, port: 9797, targetPort: web}
---
# Scrapes each replica, as job="alertgate".
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: alertgate
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: alertgate}
  endpoints:
    - {port: web, interval: 30s}
