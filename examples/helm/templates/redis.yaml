{{- if .Values.redis.enabled }}
# One Redis. While it is away the replicas page on their own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-redis
  labels: {app.kubernetes.io/name: alertgate-redis, app.kubernetes.io/instance: {{ quote .Release.Name }} }
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}-redis
  selector:
    matchLabels: {app.kubernetes.io/name: alertgate-redis, app.kubernetes.io/instance: {{ quote .Release.Name }} }
  template:
    metadata:
      labels: {app.kubernetes.io/name: alertgate-redis, app.kubernetes.io/instance: {{ quote .Release.Name }} }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command:
            - sh
            - -c
            - >-
              exec redis-server --dir /data --appendonly yes
              --maxmemory 256mb --maxmemory-policy noeviction
              --requirepass "$(cat /etc/secrets/redis.password)"
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 5
          # Twice maxmemory, for the fork that rewrites its log.
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: password, mountPath: /etc/secrets, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: password
          secret:
            secretName: {{ quote .Values.redis.existingSecret }}
            items:
              - {key: redis.password, path: redis.password}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        {{- include "alertgate.claim" .Values.redis.persistence | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-redis
spec:
  selector: {app.kubernetes.io/name: alertgate-redis, app.kubernetes.io/instance: {{ quote .Release.Name }} }
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: alertgate-redis, app.kubernetes.io/instance: {{ quote .Release.Name }} }
  ingress:
    - from:
        - podSelector:
            matchLabels: { {{- include "alertgate.selector" . -}} }
      ports:
        - port: 6379
{{- end }}
