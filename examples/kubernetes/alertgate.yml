# Everything is posted to Slack, and criticals also page.
# configs/kube-prometheus.yml has fingerprints and routes made for its rules.
route:
  destinations: [chat]
  # configs/alertgate.yml explains these four.
  max_resolve_after: 1h
  news_after: 5m
  spread: {factor: 5, min_members: 10, settle: 5m}
  storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}
  routes:
    - min_severity: critical
      destinations: [pager, chat]
      max_hold: 0s

destinations:
  - name: pager
    pagerduty:
      routing_key_file: /etc/alertgate/secrets/pagerduty.key
    fallback: chat

  - name: chat
    slack:
      token_file: /etc/alertgate/secrets/slack.token
      channel: "#alerts"

# Pages when a Prometheus dies. kube-prometheus ships the Watchdog rule, and
# alertmanager/alertmanager.yaml repeats it here.
heartbeats:
  - name: prometheus
    matchers: ['alertname="Watchdog"']
    by: [cluster]
    missing_for: 10m
    destinations: [pager, chat]
    severity: critical

store:
  redis:
    url: redis://alertgate-redis:6379/0
    password_file: /etc/alertgate/secrets/redis.password

auth:
  ingest_token_file: /etc/alertgate/secrets/ingest.token
  admin_token_file: /etc/alertgate/secrets/admin.token

alertmanagers:
  # Every peer: kube-prometheus runs three.
  - urls:
      - http://alertmanager-main-0.alertmanager-operated:9093
      - http://alertmanager-main-1.alertmanager-operated:9093
      - http://alertmanager-main-2.alertmanager-operated:9093

# Alerts that agree in these labels are one incident, whatever their pod or instance.
fingerprint:
  # Raise it whenever you change the fields. The built-in ones are version 1.
  version: 2
  fields:
    - name: rule
      from: [[alertname, rulename, rule_id]]
      required: true
    - name: scope
      from: [[scope_id, namespace, exported_namespace, service.namespace, service_namespace,
              service, exported_service, service.name, service_name]]
    - name: job
      from: [[job, exported_job]]
    # Grafana's folder, and the objective of Sloth or Pyrra.
    - name: source
      from: [[grafana_folder, sloth_id, slo]]
    - name: environment
      from: [[environment, env, deployment.environment, deployment_environment,
              deployment.environment.name, deployment_environment_name, cluster]]
