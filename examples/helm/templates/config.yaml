apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-config
  labels: { {{- include "alertgate.labels" . -}} }
data:
  {{- include "alertgate.files" . | nindent 2 }}
