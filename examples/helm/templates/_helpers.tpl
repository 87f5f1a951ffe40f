{{- define "alertgate.selector" -}}
app.kubernetes.io/name: alertgate, app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "alertgate.labels" -}}
{{ include "alertgate.selector" . }}, release: {{ quote .Values.stack.release }}
{{- end }}

{{/* The name of the Alertmanager resource, by default as kube-prometheus-stack derives it. */}}
{{- define "alertgate.alertmanager" -}}
{{- $stack := .Values.stack.release }}
{{- if not (contains "kube-prometheus-stack" $stack) }}
{{- $stack = print $stack "-kube-prometheus-stack" }}
{{- end }}
{{- .Values.stack.alertmanager.name | default (print ($stack | trunc 26 | trimSuffix "-") "-alertmanager") }}
{{- end }}

{{- define "alertgate.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ quote .size }} }
{{- end }}

{{/* What the replicas' pods share with the one that checks their config. */}}
{{- define "alertgate.pod" -}}
automountServiceAccountToken: false
# They would begin with ALERTGATE_, as alertgate's own variables do.
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Ends in the list of mounts, so that more can follow. */}}
{{- define "alertgate.container" -}}
image: {{ required "set image to where you pushed the result of `make image`" .Values.image | quote }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: config, mountPath: /etc/alertgate/config, readOnly: true}
  {{- if .Values.existingSecrets }}
  - {name: secrets, mountPath: /etc/alertgate/secrets, readOnly: true}
  {{- end }}
  {{- if .Values.redis.enabled }}
  - {name: redis, mountPath: /etc/alertgate/redis, readOnly: true}
  {{- end }}
  {{- range $i, $name := .Values.alertmanagerSecrets }}
  - {name: alertmanager-{{ $i }}, mountPath: /etc/alertmanager/secrets/{{ $name }}, readOnly: true}
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* Every volume but the config and the data. */}}
{{- define "alertgate.volumes" -}}
{{- with .Values.existingSecrets }}
- name: secrets
  projected:
    sources:
      {{- range . }}
      - secret: {name: {{ quote . }} }
      {{- end }}
{{- end }}
{{- if .Values.redis.enabled }}
- name: redis
  secret:
    secretName: {{ quote .Values.redis.existingSecret }}
    items:
      - {key: redis.password, path: redis.password}
{{- end }}
{{- range $i, $name := .Values.alertmanagerSecrets }}
- name: alertmanager-{{ $i }}
  secret: {secretName: {{ quote $name }} }
{{- end }}
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}
