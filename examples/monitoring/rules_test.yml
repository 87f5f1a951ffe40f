rule_files: [rules.yml]

tests:
  - name: one replica goes, then the other, then both leave service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="alertgate", instance="a"}', values: 1x4 0x25 stale}
      - {series: 'up{job="alertgate", instance="b"}', values: 1x19 0x10 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: AlertgateReplicaDown}
      - eval_time: 15m
        alertname: AlertgateReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, instance: a}
            exp_annotations:
              summary: alertgate on a is down.
              description: The other replicas have taken over its work.
      - {eval_time: 21m, alertname: AlertgateDown}
      - eval_time: 22m
        alertname: AlertgateDown
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No alertgate replica is up, so nobody is being paged.
              description: Watch Alertmanager's own list of alerts until one is back.
      - {eval_time: 30m, alertname: AlertgateReplicaDown}
      - {eval_time: 45m, alertname: AlertgateDown, exp_alerts: *down}

  - name: webhooks that keep failing fire, and a single failure does not
    interval: 1m
    input_series:
      - {series: 'alertgate_webhook_requests_total{job="alertgate", instance="a", code="200"}', values: 0+10x30}
      - {series: 'alertgate_webhook_requests_total{job="alertgate", instance="a", code="503"}', values: 0 1x29}
      # Once each default group_interval.
      - {series: 'alertgate_webhook_requests_total{job="alertgate", instance="a", code="401"}', values: 0 1x4 2x4 3x4}
      - {series: 'alertmanager_notifications_failed_total{job="am", integration="webhook"}', values: 0 1x4 2x4 3x4}
      - {series: 'alertmanager_notifications_failed_total{job="other-am", integration="webhook"}', values: 0 1x29}
      - {series: 'alertmanager_notifications_failed_total{job="other-am", integration="email"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: AlertgateWebhooksRefused}
      - eval_time: 13m
        alertname: AlertgateWebhooksRefused
        exp_alerts:
          - exp_labels: {severity: critical, job: alertgate, code: "401"}
            exp_annotations:
              summary: alertgate keeps answering webhooks with 401.
              description: 400 is a bad body, 401 a wrong token, 413 a body over the limit, and 503 overload or a full journal.
      - eval_time: 13m
        alertname: AlertgateUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: am}
            exp_annotations:
              summary: Alertmanager keeps failing to deliver webhooks.
              description: Its log names the receiver. If that is alertgate, check the URL, TLS and the network between them.

  - name: a destination fails until another replica gets through, and again without the store
    interval: 1m
    input_series:
      - {series: 'alertgate_destination_failing{job="alertgate", instance="a", destination="pager"}', values: 1x20}
      - {series: 'alertgate_destination_failing{job="alertgate", instance="b", destination="pager"}', values: 1x4 0x15}
      - {series: 'alertgate_destination_failing{job="alertgate", instance="a", destination="chat"}', values: 0x20}
      - {series: 'alertgate_outbox_depth{job="alertgate", instance="a", destination="pager"}', values: 2x4 0x4 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: AlertgateDestinationFailing}
      - eval_time: 3m
        alertname: AlertgateDestinationFailing
        exp_alerts: &failing
          - exp_labels: {severity: critical, job: alertgate, destination: pager}
            exp_annotations:
              summary: alertgate cannot deliver to pager.
              description: It keeps trying. Its log has the error.
      - {eval_time: 9m, alertname: AlertgateDestinationFailing}
      - {eval_time: 13m, alertname: AlertgateDestinationFailing, exp_alerts: *failing}

  - name: the age of an outbox is not added up over replicas
    interval: 1m
    input_series:
      - {series: 'alertgate_outbox_oldest_age_seconds{job="alertgate", instance="a", destination="chat"}', values: 0+60x15}
      - {series: 'alertgate_outbox_oldest_age_seconds{job="alertgate", instance="b", destination="chat"}', values: 0+60x15}
    alert_rule_test:
      - {eval_time: 12m, alertname: AlertgateOutboxOld}
      - eval_time: 13m
        alertname: AlertgateOutboxOld
        exp_alerts:
          - exp_labels: {severity: critical, job: alertgate, destination: chat}
            exp_annotations:
              summary: A notification for chat has waited 13m 0s.
              description: The destination is failing, or more is queued than its rate limit lets through.

  - name: a loss fires for a while, even if it came before the first scrape
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="alertgate", instance="a"}', values: 0x50}
      - {series: 'alertgate_losses_total{job="alertgate", instance="a", destination="old", kind="orphaned"}', values: 3x50}
      - {series: 'alertgate_losses_total{job="alertgate", instance="a", destination="pager", kind="given_up"}', values: 0x29 1x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: AlertgateLosses
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, destination: old, kind: orphaned}
            exp_annotations:
              summary: alertgate has left old misinformed (orphaned).
              description: GET /api/v1/incidents?losses=true lists the incidents. Close orphans by hand.
      - eval_time: 30m
        alertname: AlertgateLosses
        exp_alerts:
          - exp_labels: {severity: critical, job: alertgate, destination: pager, kind: given_up}
            exp_annotations:
              summary: alertgate has left pager misinformed (given_up).
              description: GET /api/v1/incidents?losses=true lists the incidents. Close orphans by hand.
      - {eval_time: 46m, alertname: AlertgateLosses}

  - name: one replica loses the store, and then its disk
    interval: 1m
    input_series:
      - {series: 'alertgate_store_up{job="alertgate", instance="a"}', values: 0x10}
      - {series: 'alertgate_store_up{job="alertgate", instance="b"}', values: 1 0 1x8}
      - {series: 'alertgate_journal_unsaved_bytes{job="alertgate", instance="a"}', values: 0x6 4096x3}
    alert_rule_test:
      - eval_time: 6m
        alertname: AlertgateStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, job: alertgate, instance: a}
            exp_annotations:
              summary: alertgate on a cannot use its store.
              description: New pages go out, but nothing closes, and duplicates are possible.
      - {eval_time: 6m, alertname: AlertgateJournalUnsaved}
      - eval_time: 8m
        alertname: AlertgateJournalUnsaved
        exp_alerts:
          - exp_labels: {severity: critical, job: alertgate, instance: a}
            exp_annotations:
              summary: alertgate on a holds incidents in memory alone.
              description: Do not restart it. Bring the store back, or free space under --storage.path.

  - name: a configuration that is not in force
    interval: 1m
    input_series:
      - {series: 'alertgate_config_last_reload_successful{job="alertgate", instance="a"}', values: 0x5}
      - {series: 'alertgate_config_last_reload_successful{job="alertgate", instance="b"}', values: 1x5}
      - {series: 'alertgate_fingerprint_fields_mismatch{job="alertgate", instance="a"}', values: 0x5}
      - {series: 'alertgate_fingerprint_fields_mismatch{job="alertgate", instance="b"}', values: 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: AlertgateReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, instance: a}
            exp_annotations:
              summary: alertgate on a refused its new configuration.
              description: The old one is running, and a restart may fail. Its log has the reason.
      - eval_time: 5m
        alertname: AlertgateFieldsMismatch
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, instance: b}
            exp_annotations:
              summary: alertgate on b ignores the configured fingerprint fields.
              description: The store has other fields under this version. Raise fingerprint.version.

  - name: polling fails only if no replica gets an answer
    interval: 1m
    input_series:
      - {series: 'alertgate_alertmanager_last_success_timestamp_seconds{job="alertgate", instance="a", alertmanager="am-0"}', values: 0+60x20}
      - {series: 'alertgate_alertmanager_last_success_timestamp_seconds{job="alertgate", instance="b", alertmanager="am-0"}', values: 0x20}
      - {series: 'alertgate_alertmanager_last_success_timestamp_seconds{job="alertgate", instance="a", alertmanager="am-1"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: AlertgatePollingFailing}
      - eval_time: 16m
        alertname: AlertgatePollingFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, alertmanager: am-1}
            exp_annotations:
              summary: alertgate cannot poll am-1.
              description: Alerts that clear under a silence or an inhibition stay open until stale_after.

  - name: polls of PagerDuty that all fail fire, and those that fail now and then, or once, do not
    interval: 1m
    input_series:
      - {series: 'alertgate_destination_polls_total{job="alertgate", instance="a", destination="pager"}', values: 0+2x5 10x14}
      - {series: 'alertgate_destination_poll_failures_total{job="alertgate", instance="a", destination="pager", reason="credential"}', values: 0+2x5 10x14}
      - {series: 'alertgate_destination_polls_total{job="alertgate", instance="b", destination="pager"}', values: 0x4 0+2x15}
      - {series: 'alertgate_destination_poll_failures_total{job="alertgate", instance="b", destination="pager", reason="credential"}', values: 0x4 0+2x15}
      - {series: 'alertgate_destination_polls_total{job="alertgate", instance="a", destination="shaky"}', values: 0+2x20}
      - {series: 'alertgate_destination_poll_failures_total{job="alertgate", instance="a", destination="shaky", reason="timeout"}', values: 0+1x20}
      - {series: 'alertgate_destination_polls_total{job="alertgate", instance="a", destination="idle"}', values: 0 1x19}
      - {series: 'alertgate_destination_poll_failures_total{job="alertgate", instance="a", destination="idle", reason="network"}', values: 0 1x19}
    alert_rule_test:
      - {eval_time: 12m, alertname: AlertgateDestinationPollingFailing}
      - eval_time: 13m
        alertname: AlertgateDestinationPollingFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, destination: pager}
            exp_annotations:
              summary: alertgate cannot poll pager.
              description: Paging goes on, but what people do in PagerDuty is not seen, nor a page that it drops. GET /api/v1/stats has the error.

  - name: one connection to Slack is enough
    interval: 1m
    input_series:
      - {series: 'alertgate_slack_socket_connected{job="alertgate", instance="a", destination="chat"}', values: 0x20}
      - {series: 'alertgate_slack_socket_connected{job="alertgate", instance="b", destination="chat"}', values: 1x4 0x10 1x4}
    alert_rule_test:
      - {eval_time: 14m, alertname: AlertgateSlackDisconnected}
      - eval_time: 15m
        alertname: AlertgateSlackDisconnected
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, destination: chat}
            exp_annotations:
              summary: The buttons on Slack messages to chat do not work.
              description: No replica has a Socket Mode connection. Messages still go out. The log has the cause.
      - {eval_time: 16m, alertname: AlertgateSlackDisconnected}

  - name: one heartbeat loses a source, and another never had one
    interval: 1m
    input_series:
      - {series: 'alertgate_heartbeat_sources{job="alertgate", instance="a", heartbeat="prometheus"}', values: 0x4 2x25}
      - {series: 'alertgate_heartbeat_sources{job="alertgate", instance="a", heartbeat="mistyped"}', values: 0x30}
      - {series: 'alertgate_heartbeat_missing_sources{job="alertgate", instance="a", heartbeat="prometheus"}', values: 0x9 1x20}
      - {series: 'alertgate_heartbeat_missing_sources{job="alertgate", instance="b", heartbeat="prometheus"}', values: 0x9 1x20}
      - {series: 'alertgate_heartbeat_missing_sources{job="alertgate", instance="a", heartbeat="mistyped"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 24m, alertname: AlertgateHeartbeatMissing}
      - eval_time: 25m
        alertname: AlertgateHeartbeatMissing
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, heartbeat: prometheus}
            exp_annotations:
              summary: A source of the heartbeat prometheus is missing, so its incidents do not close.
              description: GET /api/v1/heartbeats names it. If it is gone for good, close its HeartbeatMissing incident.
      - {eval_time: 29m, alertname: AlertgateHeartbeatUnheard}
      - eval_time: 30m
        alertname: AlertgateHeartbeatUnheard
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, heartbeat: mistyped}
            exp_annotations:
              summary: The heartbeat mistyped has no source, so it watches nothing.
              description: Check its matchers, and that Alertmanager routes the alert to alertgate.

  - name: a refused source fires for a while
    interval: 1m
    input_series:
      - {series: 'alertgate_heartbeat_refused_total{job="alertgate", instance="a"}', values: 0x4 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: AlertgateHeartbeatSourcesRefused}
      - eval_time: 5m
        alertname: AlertgateHeartbeatSourcesRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate}
            exp_annotations:
              summary: alertgate has too many heartbeat sources, and does not watch the new ones.
              description: Look for a label in a heartbeat's by list whose value keeps changing.
      - {eval_time: 21m, alertname: AlertgateHeartbeatSourcesRefused}

  - name: pings fail only if no replica gets one through
    interval: 1m
    input_series:
      - {series: 'alertgate_heartbeat_pings_total{job="alertgate", instance="a", heartbeat="prometheus", result="failed"}', values: 0+1x20}
      - {series: 'alertgate_heartbeat_pings_total{job="alertgate", instance="b", heartbeat="prometheus", result="sent"}', values: 0+1x5 5x14}
    alert_rule_test:
      - {eval_time: 13m, alertname: AlertgateHeartbeatPingsFailing}
      - eval_time: 17m
        alertname: AlertgateHeartbeatPingsFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate, heartbeat: prometheus}
            exp_annotations:
              summary: alertgate cannot reach the ping_url of the heartbeat prometheus.
              description: The dead man's switch behind it will take alertgate for dead. The log has the error.

  - name: storms are added up over replicas, and a few are no alert
    interval: 1m
    input_series:
      - {series: 'alertgate_storms_total{job="alertgate", instance="a"}', values: 0x9 2x99 8x250}
      - {series: 'alertgate_storms_total{job="alertgate", instance="b"}', values: 0x199 6x160}
    alert_rule_test:
      - {eval_time: 3h, alertname: AlertgateFrequentStorms}
      - eval_time: 6h
        alertname: AlertgateFrequentStorms
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate}
            exp_annotations:
              summary: alertgate keeps folding incidents into storms.
              description: If they are unrelated, raise storm.after or add labels to storm.by. Try it first with alertgate replay.

  - name: one critical from an unknown receiver is enough, and the alert ends by itself
    interval: 1m
    input_series:
      - {series: 'alertgate_unknown_receiver_alerts_total{job="alertgate", instance="a"}', values: 0x4 1x20}
      - {series: 'alertgate_unknown_receiver_alerts_total{job="alertgate", instance="b"}', values: 0x25}
    alert_rule_test:
      - {eval_time: 4m, alertname: AlertgateUnknownReceiver}
      - eval_time: 5m
        alertname: AlertgateUnknownReceiver
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate}
            exp_annotations:
              summary: Critical alerts reached no pager, because no route in alertgate names their receiver.
              description: Its log and the UnknownReceiver incident name the receiver. Add it to a route's receivers, and reload.
      - {eval_time: 21m, alertname: AlertgateUnknownReceiver}

  - name: the canary fires once for all replicas
    interval: 1m
    input_series:
      - {series: 'alertgate_canary_tripped{job="alertgate", instance="a"}', values: 0x5 1x5}
      - {series: 'alertgate_canary_tripped{job="alertgate", instance="b"}', values: 0x5 1x5}
    alert_rule_test:
      - {eval_time: 10m, alertname: AlertgateCanaryTripped}
      - eval_time: 11m
        alertname: AlertgateCanaryTripped
        exp_alerts:
          - exp_labels: {severity: warning, job: alertgate}
            exp_annotations:
              summary: alertgate is suppressing a flood of alerts.
              description: GET /api/v1/stats names the noisiest rules.

  - name: the dead man's switch needs no input
    interval: 1m
    alert_rule_test:
      - eval_time: 0m
        alertname: Watchdog
        exp_alerts:
          - exp_labels: {severity: none}
            exp_annotations:
              summary: Always firing. If it stops arriving, Prometheus or Alertmanager is broken.
