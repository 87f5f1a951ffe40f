# The Alertmanager side. Alertmanager still groups, silences and inhibits;
# alertgate decides who is told, and how often.

route:
  receiver: alertgate
  # Grouping only decides which alerts share a webhook. Incidents are drawn by
  # alertgate's fingerprint, across groups. Leave severity out, so that a warning
  # and the critical that replaces it arrive together.
  group_by: [alertname, cluster, namespace]
  # A page waits this long. There is no need to gather a burst here.
  group_wait: 10s
  # Keep this below alertgate's resolve_after (6m by default). An alert that
  # clears and comes back is reported up to one group_interval late, and by then
  # its incident must not have closed.
  group_interval: 1m
  # Short, because a repeat notifies nobody: it tells alertgate that the alert is
  # still there, and restores an incident soon after a lost store. Keep it below
  # alertgate's stale_after (13h by default). People are reminded by remind_every.
  repeat_interval: 5m
  routes:
    # alertgate's heartbeat. If you give it a missing_for, keep this well below that.
    - matchers: ['alertname="Watchdog"']
      group_interval: 30s
      repeat_interval: 1m

receivers:
  - name: alertgate
    webhook_configs:
      # With several replicas, name their load balancer.
      - url: http://127.0.0.1:9797/webhook
        # If alertgate's configuration has auth:
        # http_config:
        #   authorization: {credentials_file: /etc/alertmanager/alertgate-ingest.token}
        # Without resolves, an incident stays open until stale_after.
        send_resolved: true
        # Do not set max_alerts. It cuts a group by label order, whatever the
        # status: a cut alert pages nobody, and a cut resolve is never sent again.

# alertgate needs no rule that inhibits a warning while its critical fires: the
# two are one incident already. Such a rule works, as do silences, but Alertmanager
# never sends the resolve of a muted alert. List this Alertmanager under
# `alertmanagers` in alertgate's configuration, or such an incident stays open
# until stale_after.
