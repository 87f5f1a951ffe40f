# A StatefulSet, because each replica needs a journal that outlives its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: alertgate
  labels: {app.kubernetes.io/name: alertgate}
spec:
  replicas: 2
  serviceName: alertgate
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: alertgate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: alertgate}
    spec:
      automountServiceAccountToken: false
      # They would begin with ALERTGATE_, as alertgate's own variables do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: alertgate}
      containers:
        - name: alertgate
          image: alertgate
          args:
            - --config.file=/etc/alertgate/config/alertgate.yml
            # For links in notifications, once you have an Ingress:
            # - --web.external-url=https://alertgate.example.com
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
          # No limits: they would throttle or kill it in a storm, when it is needed most.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/alertgate/config, readOnly: true}
            - {name: secrets, mountPath: /etc/alertgate/secrets, readOnly: true}
            - {name: journal, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: alertgate}
        - name: secrets
          projected:
            sources:
              - secret: {name: alertgate}
              - secret: {name: alertgate-shared}
  volumeClaimTemplates:
    - metadata:
        name: journal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: alertgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: alertgate}
