# Run with: alertgate test examples/new-errors/alertgate_test.yml

config_file: alertgate.yml

tests:
  - name: An error is new again 24 hours after its first sighting, and not before
    alerts:
      - at: 0s
        fire: &timeout {alertname: AppError, service: checkout, error_type: TimeoutError}
        annotations: {message: Order 4711 timed out after 30s}
      - {at: 23h59m59s, fire: *timeout, annotations: {message: Order 4712 timed out after 31s}}
      - {at: 24h, fire: *timeout, annotations: {message: Order 4713 timed out after 30s}}
    notifications:
      - {at: 0s, destination: chat, kind: notice, text: This error is new}
      - {at: 24h, destination: chat, kind: notice, text: This error is new}

  - name: Another message or service is another error
    alerts:
      - {at: 0s, fire: *timeout, annotations: {message: Order 4711 timed out after 30s}}
      - {at: 1m, fire: *timeout, annotations: {message: The card issuer did not answer}}
      - at: 2m
        fire: {alertname: AppError, service: search, error_type: TimeoutError}
        annotations: {message: Order 4711 timed out after 30s}
    notifications:
      - {at: 0s, destination: chat, kind: notice}
      - {at: 1m, destination: chat, kind: notice, text: card issuer}
      - {at: 2m, destination: chat, kind: notice, labels: {service: search}}

  - name: Other alerts are incidents
    alerts:
      - {at: 0s, fire: &down {alertname: Down, service: checkout}}
      - {at: 10m, resolve: *down}
    notifications:
      - {at: 0s, destination: chat, kind: open}
      - {at: 16m, destination: chat, kind: close}
