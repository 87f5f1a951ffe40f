# One Redis. While it is away the replicas page on their own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: alertgate-redis
  labels: {app.kubernetes.io/name: alertgate-redis}
spec:
  replicas: 1
  serviceName: alertgate-redis
  selector:
    matchLabels: {app.kubernetes.io/name: alertgate-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: alertgate-redis}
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
          image: redis:7.4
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
            secretName: alertgate
            items:
              - {key: redis.password, path: redis.password}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: alertgate-redis
spec:
  selector: {app.kubernetes.io/name: alertgate-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: alertgate-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: alertgate-redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: alertgate}
      ports:
        - port: 6379
