# docs/running-it.md has the steps.

# Required: where you pushed the result of `make image`, with its tag.
image: ""
imagePullSecrets: []

# More than one needs redis.enabled, or store.redis in the config.
replicas: 1

# Where people reach alertgate (--web.external-url). Without it, notifications do not link to it.
externalURL: ""

# alertgate.yml, as text or as a map. The default is files/alertgate.yml.
# The chart adds alertmanagers, and store for its own Redis, where the config has none.
config: null

# Template files by name. If there are any, they replace the config's templates.
templateFiles: {}

# Secrets that you have made. Their keys are files in /etc/alertgate/secrets.
existingSecrets: [alertgate, alertgate-shared]

# Secrets to mount where Alertmanager has them, in /etc/alertmanager/secrets/NAME, for an imported config.
alertmanagerSecrets: []

# Each replica's volume, for the embedded store or the journal. It must be a block volume, not NFS.
persistence:
  storageClass: ""
  size: 5Gi

# One Redis for the replicas to share.
redis:
  enabled: false
  image: redis:7.4
  # Has the key redis.password.
  existingSecret: alertgate
  persistence:
    storageClass: ""
    size: 2Gi

stack:
  # kube-prometheus-stack's release name. Its Prometheus reads only the monitors and rules with this release label.
  release: kube-prometheus-stack
  alertmanager:
    # As `kubectl get alertmanager` shows it. The default is the name that the stack derives from its release.
    name: ""
    # alertgate polls each one. 0 turns polling off.
    replicas: 1
    # Lets alertgate poll. Only for an Alertmanager that has a NetworkPolicy: alone, this one would shut Prometheus out.
    networkPolicy: false

serviceMonitor:
  enabled: true
rules:
  enabled: true
dashboard:
  enabled: true

# No limits: they would throttle or kill alertgate in a storm, when it is needed most.
resources:
  requests: {cpu: 100m, memory: 256Mi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

extraArgs: []
extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
