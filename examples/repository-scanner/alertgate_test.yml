# Run with: alertgate test examples/repository-scanner/alertgate_test.yml

config_file: alertgate.yml

tests:
  - name: A finding that is back within 24 hours waits until they are over
    until: 25h
    alerts:
      - at: 0s
        fire: &queue {alertname: RepositoryFound, severity: info, repository: acme/queue, language: Go, tech_stack: "redis,grpc"}
      - {at: 1h, resolve: *queue}
      - {at: 23h59m59s, fire: *queue}
    notifications:
      - {at: 0s, destination: findings, kind: open}
      - {at: 1h6m, destination: findings, kind: close}
      - {at: 24h, destination: findings, kind: open}

  - name: After 24 hours it is announced at once
    until: 25h
    alerts:
      - {at: 0s, fire: *queue}
      - {at: 1h, resolve: *queue}
      - {at: 24h1s, fire: *queue}
    notifications:
      - {at: 0s, destination: findings, kind: open}
      - {at: 1h6m, destination: findings, kind: close}
      - {at: 24h1s, destination: findings, kind: open}

  - name: The spelling of the language makes no new finding
    until: 23h
    alerts:
      - {at: 0s, fire: *queue, repeat_every: 1h}
      - {at: 30m, fire: {<<: *queue, language: GO}}
    notifications:
      - {at: 0s, destination: findings, kind: open}

  - name: A finding expires a day after its last report
    alerts:
      - {at: 0s, fire: *queue}
    notifications:
      - {at: 0s, destination: findings, kind: open}
      - {at: 24h6m10s, destination: findings, kind: close, text: Expired}

  - name: A Go web framework is dropped for good, but only as the primary technology
    until: 3d
    alerts:
      - {at: 0s, fire: {<<: *queue, tech_stack: "Gin,redis"}}
      - {at: 2d, fire: *queue}
      - {at: 2d12h, fire: {<<: *queue, repository: acme/cache, tech_stack: "redis,gin"}}
    notifications:
      - {at: 2d12h, destination: findings, kind: open, labels: {repository: acme/cache}}

  - name: The third return is flagged, even if none was announced
    until: 12h
    alerts:
      - {at: 0s, fire: *queue}
      - {at: 1h, resolve: *queue}
      - {at: 2h, fire: *queue}
      - {at: 3h, resolve: *queue}
      - {at: 4h, fire: *queue}
      - {at: 5h, resolve: *queue}
      - {at: 6h, fire: *queue}
    notifications:
      - {at: 0s, destination: findings, kind: open}
      - {at: 1h6m, destination: findings, kind: close}
      - {at: 6h, destination: upkeep, kind: notice, text: INFRA_AUDIT_REQUIRED}
