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
            - "**/internal/core/**"
            - "!**/internal/core/**/*test/**"
            - "!$test"
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net$, desc: the core does no I/O}
            - {pkg: net/http, desc: the core does no I/O}
            - {pkg: syscall, desc: the core does no I/O}
            - {pkg: log, desc: the core returns what happened and its caller logs it}
            - {pkg: math/rand, desc: randomness is passed in}
            - {pkg: crypto/rand, desc: randomness is passed in}
            - {pkg: github.com/redis, desc: the core returns what to store}
            - {pkg: go.etcd.io/bbolt, desc: the core returns what to store}
            - {pkg: github.com/alertgate/alertgate/internal/config, desc: the core imports no other layer}
            - {pkg: github.com/alertgate/alertgate/internal/state, desc: the core imports no other layer}
            - {pkg: github.com/alertgate/alertgate/internal/intake, desc: the core imports no other layer}
            - {pkg: github.com/alertgate/alertgate/internal/output, desc: the core imports no other layer}
            - {pkg: github.com/alertgate/alertgate/internal/server, desc: the core imports no other layer}
            - {pkg: github.com/alertgate/alertgate/internal/offline, desc: the core imports no other layer}
        lane:
          files:
            - "**/internal/core/lane/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/core/ticket, desc: only package incident puts these together}
            - {pkg: github.com/alertgate/alertgate/internal/core/members, desc: only package incident puts these together}
        ticket:
          files:
            - "**/internal/core/ticket/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/core/lane, desc: only package incident puts these together}
            - {pkg: github.com/alertgate/alertgate/internal/core/members, desc: only package incident puts these together}
        members:
          files:
            - "**/internal/core/members/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/core/lane, desc: only package incident puts these together}
            - {pkg: github.com/alertgate/alertgate/internal/core/ticket, desc: only package incident puts these together}
        config:
          files:
            - "**/internal/config/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/state, desc: the configuration needs only the core and the providers' keys}
            - {pkg: github.com/alertgate/alertgate/internal/intake, desc: the configuration needs only the core and the providers' keys}
            - {pkg: github.com/alertgate/alertgate/internal/output/delivery, desc: the configuration needs only the core and the providers' keys}
        state:
          files:
            - "**/internal/state/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/intake, desc: what comes in and goes out is built on the state}
            - {pkg: github.com/alertgate/alertgate/internal/output, desc: what comes in and goes out is built on the state}
        output:
          files:
            - "**/internal/output/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/intake, desc: what goes out does not depend on how it came in}
        below-the-server:
          files:
            - "**/internal/config/**"
            - "**/internal/state/**"
            - "**/internal/intake/**"
            - "**/internal/output/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/server, desc: the server and the offline tools are built on this package}
            - {pkg: github.com/alertgate/alertgate/internal/offline, desc: the server and the offline tools are built on this package}
        engine:
          files:
            - "**/internal/server/engine/**"
            - "**/internal/server/report/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/offline, desc: no page depends on an offline tool}
        leaves:
          files:
            - "**/internal/core/notification/**"
            - "**/internal/config/strictyaml/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal, desc: this package is a leaf}
        senders:
          files:
            - "**/internal/output/message/**"
            - "**/internal/output/destination/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/core/incident, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/state/ledger, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/intake/gate, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/output/delivery, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/config$, desc: a sender is given only its settings and a notification}
            - {pkg: github.com/alertgate/alertgate/internal/config/inforce, desc: a sender is given only its settings and a notification}
        below-the-gate:
          files:
            - "**/internal/intake/firstseen/**"
            - "**/internal/intake/heartbeat/**"
            - "**/internal/intake/noise/**"
            - "**/internal/intake/storm/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/intake/gate, desc: the gate is built on this package}
        above-the-engine:
          files:
            - "**/internal/server/web/**"
            - "!$test"
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/state/outage, desc: go through the engine}
            - {pkg: github.com/alertgate/alertgate/internal/state/journal, desc: go through the engine}
        one-list-of-providers:
          list-mode: lax
          files:
            - $all
            - "!**/internal/output/destination/providers/**"
            - "!**/internal/intake/slackclicks/**" # Slack's own way in
          allow:
            - github.com/alertgate/alertgate/internal/output/destination/providers
          deny:
            - {pkg: github.com/alertgate/alertgate/internal/output/destination/, desc: ask the destination's Provider instead}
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
