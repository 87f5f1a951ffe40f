# Alerts about alertgate itself. They must not pass through it: alertmanager.yml,
# next to this file, sends them to a receiver of Alertmanager's own.
#
# Scrape each replica by its own address, as job="alertgate", and scrape
# Alertmanager too. Test changes with: promtool test rules rules_test.yml

groups:
  - name: alertgate
    rules:
      - alert: AlertgateDown
        # Also true when the targets have gone from service discovery.
        expr: absent(up{job="alertgate"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No alertgate replica is up, so nobody is being paged.
          description: Watch Alertmanager's own list of alerts until one is back.

      - alert: AlertgateReplicaDown
        expr: up{job="alertgate"} == 0 and on (job) up{job="alertgate"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: alertgate on {{ $labels.instance }} is down.
          description: The other replicas have taken over its work.

      - alert: AlertgateUnreachable
        # alertgate cannot count what never reaches it. This covers all of Alertmanager's webhook receivers.
        expr: sum by (job) (increase(alertmanager_notifications_failed_total{integration="webhook"}[10m])) > 0
        for: 12m
        labels:
          severity: critical
        annotations:
          summary: Alertmanager keeps failing to deliver webhooks.
          description: Its log names the receiver. If that is alertgate, check the URL, TLS and the network between them.

      - alert: AlertgateWebhooksRefused
        # Alertmanager sends a refused group again, so a lasting cause keeps the count rising.
        expr: sum by (job, code) (increase(alertgate_webhook_requests_total{code!="200"}[10m])) > 0
        for: 12m
        labels:
          severity: critical
        annotations:
          summary: alertgate keeps answering webhooks with {{ $labels.code }}.
          description: 400 is a bad body, 401 a wrong token, 413 a body over the limit, and 503 overload or a full journal.

      - alert: AlertgateDestinationFailing
        # A replica's flag stays up if another replica's retry got through, which empties the outbox.
        expr: |
          max by (job, destination) (alertgate_destination_failing) == 1
          unless max by (job, destination) (alertgate_outbox_depth) == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: alertgate cannot deliver to {{ $labels.destination }}.
          description: It keeps trying. Its log has the error.

      - alert: AlertgateOutboxOld
        # Every replica reports the whole store, hence max.
        expr: max by (job, destination) (alertgate_outbox_oldest_age_seconds) > 10 * 60
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A notification for {{ $labels.destination }} has waited {{ $value | humanizeDuration }}.
          description: The destination is failing, or more is queued than its rate limit lets through.

      - alert: AlertgateLosses
        # increase() misses what a new process counts before its first scrape.
        expr: |
          sum by (job, destination, kind) (
            (alertgate_losses_total and on (job, instance) time() - process_start_time_seconds < 15 * 60)
            or increase(alertgate_losses_total[15m])
          ) > 0
        labels:
          severity: '{{ if eq $labels.kind "orphaned" }}warning{{ else }}critical{{ end }}'
        annotations:
          summary: alertgate has left {{ $labels.destination }} misinformed ({{ $labels.kind }}).
          description: GET /api/v1/incidents?losses=true lists the incidents. Close orphans by hand.

      - alert: AlertgateStoreDown
        expr: alertgate_store_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: alertgate on {{ $labels.instance }} cannot use its store.
          description: New pages go out, but nothing closes, and duplicates are possible.

      - alert: AlertgateJournalUnsaved
        expr: alertgate_journal_unsaved_bytes > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: alertgate on {{ $labels.instance }} holds incidents in memory alone.
          description: Do not restart it. Bring the store back, or free space under --storage.path.

      - alert: AlertgateReloadFailed
        expr: alertgate_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: alertgate on {{ $labels.instance }} refused its new configuration.
          description: The old one is running, and a restart may fail. Its log has the reason.

      - alert: AlertgateFieldsMismatch
        expr: alertgate_fingerprint_fields_mismatch == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: alertgate on {{ $labels.instance }} ignores the configured fingerprint fields.
          description: The store has other fields under this version. Raise fingerprint.version.

      - alert: AlertgatePollingFailing
        # One replica that gets answers is enough. A peer that has never answered is at 0.
        expr: time() - max by (job, alertmanager) (alertgate_alertmanager_last_success_timestamp_seconds) > 10 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: alertgate cannot poll {{ $labels.alertmanager }}.
          description: Alerts that clear under a silence or an inhibition stay open until stale_after.

      - alert: AlertgateDestinationPollingFailing
        # Replicas take turns, and poll only while there is something to follow.
        expr: |
          sum by (job, destination) (increase(alertgate_destination_poll_failures_total[10m]))
          / sum by (job, destination) (increase(alertgate_destination_polls_total[10m])) > 0.9
        for: 12m
        labels:
          severity: warning
        annotations:
          summary: alertgate cannot poll {{ $labels.destination }}.
          description: Paging goes on, but what people do in PagerDuty is not seen, nor a page that it drops. GET /api/v1/stats has the error.

      - alert: AlertgateSlackDisconnected
        # Slack sends a click to any connection, so one replica is enough.
        expr: max by (job, destination) (alertgate_slack_socket_connected) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The buttons on Slack messages to {{ $labels.destination }} do not work.
          description: No replica has a Socket Mode connection. Messages still go out. The log has the cause.

      - alert: AlertgateUnknownReceiver
        # Only a warning, because alertgate pages for this itself.
        expr: sum by (job) (increase(alertgate_unknown_receiver_alerts_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Critical alerts reached no pager, because no route in alertgate names their receiver.
          description: Its log and the UnknownReceiver incident name the receiver. Add it to a route's receivers, and reload.

      - alert: AlertgateHeartbeatMissing
        # Only a warning, because alertgate pages for this itself.
        expr: max by (job, heartbeat) (alertgate_heartbeat_missing_sources) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A source of the heartbeat {{ $labels.heartbeat }} is missing, so its incidents do not close.
          description: GET /api/v1/heartbeats names it. If it is gone for good, close its HeartbeatMissing incident.

      - alert: AlertgateHeartbeatUnheard
        # A source that has never been heard cannot be missed.
        expr: max by (job, heartbeat) (alertgate_heartbeat_sources) == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The heartbeat {{ $labels.heartbeat }} has no source, so it watches nothing.
          description: Check its matchers, and that Alertmanager routes the alert to alertgate.

      - alert: AlertgateHeartbeatSourcesRefused
        expr: sum by (job) (increase(alertgate_heartbeat_refused_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: alertgate has too many heartbeat sources, and does not watch the new ones.
          description: Look for a label in a heartbeat's by list whose value keeps changing.

      - alert: AlertgateHeartbeatPingsFailing
        # AlertgateDestinationFailing covers the pings that are withheld.
        expr: |
          sum by (job, heartbeat) (increase(alertgate_heartbeat_pings_total{result="failed"}[5m])) > 0
          unless sum by (job, heartbeat) (increase(alertgate_heartbeat_pings_total{result="sent"}[5m])) > 0
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: alertgate cannot reach the ping_url of the heartbeat {{ $labels.heartbeat }}.
          description: The dead man's switch behind it will take alertgate for dead. The log has the error.

      - alert: AlertgateFrequentStorms
        # One storm needs no alert: it has notified already. Each destination counts, so raise this if you have many.
        expr: sum by (job) (increase(alertgate_storms_total[6h])) > 12
        labels:
          severity: warning
        annotations:
          summary: alertgate keeps folding incidents into storms.
          description: If they are unrelated, raise storm.after or add labels to storm.by. Try it first with alertgate replay.

      - alert: AlertgateCanaryTripped
        expr: max by (job) (alertgate_canary_tripped) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: alertgate is suppressing a flood of alerts.
          description: GET /api/v1/stats names the noisiest rules.

  # kube-prometheus has this rule already.
  - name: dead-mans-switch
    rules:
      - alert: Watchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Always firing. If it stops arriving, Prometheus or Alertmanager is broken.
