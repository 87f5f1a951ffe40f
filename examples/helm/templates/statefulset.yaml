# A StatefulSet, because each replica needs a volume that outlives its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ .Release.Name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: { {{- include "alertgate.selector" . -}} }
  template:
    metadata:
      labels: { {{- include "alertgate.selector" . -}} }
      annotations:
        # A change restarts the replicas, one at a time.
        checksum/config: {{ include "alertgate.files" . | sha256sum | quote }}
    spec:
      {{- include "alertgate.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 30
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { {{- include "alertgate.selector" . -}} }
      containers:
        - name: alertgate
          args:
            - --config.file=/etc/alertgate/config/alertgate.yml
            {{- with .Values.externalURL }}
            - {{ print "--web.external-url=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: web, containerPort: 9797}
          readinessProbe:
            httpGet: {path: /-/ready, port: web}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /-/healthy, port: web}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- include "alertgate.container" . | nindent 10 }}
            - {name: journal, mountPath: /data}
      volumes:
        - name: config
          secret: {secretName: {{ .Release.Name }}-config}
        {{- include "alertgate.volumes" . | nindent 8 }}
  volumeClaimTemplates:
    # Without Redis, it holds the embedded store.
    - metadata:
        name: journal
      spec:
        {{- include "alertgate.claim" .Values.persistence | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  labels: { {{- include "alertgate.labels" . -}} }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { {{- include "alertgate.selector" . -}} }
