version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - misspell
    - noctx
    - nolintlint
    - promlinter
    - revive
    - sloglint
    - unconvert
  settings:
    depguard:
      rules:
        pure-core:
          files:
            - "**/internal/incident/**"
            - "**/internal/hygiene/**"
            - "!$test"
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net$, desc: the core does no I/O}
            - {pkg: net/http, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: log, desc: the core returns what happened and its caller logs it}
            - {pkg: math/rand, desc: randomness is passed in}
            - {pkg: crypto/rand, desc: randomness is passed in}
            - {pkg: github.com/alertgate/alertgate/internal/store, desc: the core returns what to store}
            - {pkg: github.com/alertgate/alertgate/internal/delivery, desc: the core returns what to send}
            - {pkg: github.com/redis, desc: the core returns what to store}
            - {pkg: go.etcd.io/bbolt, desc: the core returns what to store}
        leaves:
          files:
            - "**/internal/notification/**"
            - "**/internal/strictyaml/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal, desc: this package is a leaf}
        senders:
          files:
            - "**/internal/message/**"
            - "**/internal/destination/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/incident, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/ledger, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/gate, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/delivery, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/config, desc: a sender is given only its settings and a notification}
        below-the-gate:
          files:
            - "**/internal/failover/**"
            - "**/internal/versions/**"
            - "**/internal/firstseen/**"
            - "**/internal/noise/**"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/gate, desc: the gate and the engine are built on this package}
            - {pkg: github.com/alertgate/alertgate/internal/engine, desc: the gate and the engine are built on this package}
        gate:
          files:
            - "**/internal/gate/**"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/engine, desc: the engine is built on the gate}
        above-the-engine:
          files:
            - "**/internal/web/**"
            - "**/internal/alertmanager/**"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/failover, desc: go through the engine}
        one-list-of-providers:
          list-mode: lax
          files:
            - $all
            - "!**/internal/destination/providers/**"
            - "!**/internal/slackclicks/**" # Slack's own way in
          allow:
            - github.com/alertgate/alertgate/internal/destination/providers
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/destination/, desc: ask the destination's Provider instead}
        shipped-code:
          files:
            - "!$test"
            - "!**/internal/testing/**"
            - "!**/internal/**/*test/**"
          deny:
            - {pkg: github.com/prometheus/alertmanager/config, desc: it pulls in every notifier's dependencies}
            - {pkg: github.com/prometheus/alertmanager/notify, desc: it pulls in every notifier's dependencies}
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - comments
      - std-error-handling
    rules:
      - path: _test\.go$|^internal/testing/
        linters: [noctx]

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/alertgate/alertgate

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
