{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  # The rules expect job="alertgate", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: { {{- include "alertgate.selector" . -}} }
  endpoints:
    - {port: web, interval: 30s}
{{- end }}
{{- if .Values.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  groups:
    {{- range (.Files.Get "files/rules.yml" | fromYaml).groups | required "files/rules.yml must be a link to examples/monitoring/rules.yml, or a copy" }}
    {{- /* The stack has a Watchdog of its own. */}}
    {{- if ne .name "dead-mans-switch" }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: { {{- include "alertgate.labels" . -}} , grafana_dashboard: "1"}
data:
  alertgate.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
