route:
  destinations: [console]
  # configs/alertgate.yml explains these four.
  max_resolve_after: 1h
  news_after: 5m
  spread: {factor: 5, min_members: 10, settle: 5m}
  storm: {after: 2, window: 5m, gather: 30s, by: [cluster]}

destinations:
  - name: console
    log: {}

# Try it: docker compose stop prometheus
heartbeats:
  - name: prometheus
    matchers: ['alertname="Watchdog"']
    missing_for: 2m
    destinations: [console]
    severity: critical

# Behind Docker's port mapping the browser is not on loopback. compose.yaml
# publishes the port on 127.0.0.1 only; set tokens before you publish it further.
auth: {open: true}

store:
  redis:
    url: redis://redis:6379/0

alertmanagers:
  - urls: ["http://alertmanager:9093"]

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
