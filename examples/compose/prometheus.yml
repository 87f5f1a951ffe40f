global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: alertgate
    static_configs:
      - targets: ["alertgate:9797"]

  # Nothing listens on these ports, so the rule in rules.yml fires for each.
  - job_name: checkout
    static_configs:
      - targets: ["127.0.0.1:8081", "127.0.0.1:8082", "127.0.0.1:8083"]
