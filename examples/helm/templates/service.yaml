apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  selector: { {{- include "alertgate.selector" . -}} }
  ports:
    - {name: web, port: 9797, targetPort: web}
