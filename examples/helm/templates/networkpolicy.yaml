{{- if .Values.stack.alertmanager.networkPolicy }}
# Adds to Alertmanager's own policy, which would keep alertgate out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-to-alertmanager
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: alertmanager, app.kubernetes.io/instance: {{ include "alertgate.alertmanager" . | quote }} }
  ingress:
    - from:
        - podSelector:
            matchLabels: { {{- include "alertgate.selector" . -}} }
      ports:
        - port: 9093
{{- end }}
