# Everything is posted to Slack, and criticals also page.
# Each secret here has a LoadCredential line in alertgate.service.
route:
  destinations: [chat]
  # configs/alertgate.yml explains these four.
  max_resolve_after: 1h
  news_after: 5m
  spread: {factor: 5, min_members: 10, settle: 5m}
  storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}
  routes:
    - matchers: ['alertname=~"Watchdog|InfoInhibitor"']
      destinations: []
    - min_severity: critical
      destinations: [pager, chat]
      max_hold: 0s

destinations:
  - name: pager
    pagerduty:
      routing_key_file: /run/credentials/alertgate.service/pagerduty.key
    fallback: chat

  - name: chat
    slack:
      token_file: /run/credentials/alertgate.service/slack.token
      channel: "#alerts"

auth:
  ingest_token_file: /run/credentials/alertgate.service/ingest.token
  admin_token_file: /run/credentials/alertgate.service/admin.token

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
