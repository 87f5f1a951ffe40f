# A config with a mistake fails the upgrade here, before a running replica is stopped for it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-check
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  {{- include "alertgate.files" . | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-check
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      {{- include "alertgate.pod" . | nindent 6 }}
      containers:
        - name: check
          args: [check-config, /etc/alertgate/config/alertgate.yml]
          {{- include "alertgate.container" . | nindent 10 }}
      volumes:
        - name: config
          secret: {secretName: {{ .Release.Name }}-check}
        {{- include "alertgate.volumes" . | nindent 8 }}
