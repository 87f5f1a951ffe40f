package chart

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/importer"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestTheChartIsValidAndItsConfigLoads(t *testing.T) {
	t.Parallel()
	const stackPeer = "http://alertmanager-kube-prometheus-stack-alertmanager-0.alertmanager-operated:9093"
	for name, c := range map[string]struct {
		values   string
		replicas int
		redis    string
		lastPeer string
	}{
		"defaults": {"{}", 1, "", stackPeer},
		"everything": {`
replicas: 3
redis: {enabled: true, persistence: {storageClass: ssd}}
stack: {release: prom, alertmanager: {replicas: 2, networkPolicy: true}}
externalURL: https://example.com/alertgate
alertmanagerSecrets: [keys]
imagePullSecrets: [{name: pull}]
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
priorityClassName: high
extraArgs: [--log.format=json]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
`, 3, "redis://alertgate-redis:6379/0", "http://alertmanager-prom-kube-prometheus-stack-alertmanager-1.alertmanager-operated:9093"},
		"own Redis and peers": {`
replicas: 2
config: {store: {redis: {url: "redis://own:6379/1"}}, alertmanagers: [{urls: ["http://own:9093"]}]}
`, 2, "redis://own:6379/1", "http://own:9093"},
		"saved on Windows": {`
redis: {enabled: true}
config: "\uFEFF---\r\nstore:\r\n  retention: 40d\r\n\r\nauth: {open: true}"
`, 1, "redis://alertgate-redis:6379/0", stackPeer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			values := "--values=" + temp(t, c.values)
			_, err := helm(t, "lint", "--strict", chartDir, "--set=image=alertgate:test", values)
			must(t, err)
			r := render(t, values)
			must(t, validate(t, r))

			cfg, redis := r.load(t), ""
			if len(cfg.Warnings) > 0 {
				t.Errorf("warnings: %v", cfg.Warnings)
			}
			if cfg.Store.Redis != nil {
				redis, err = cfg.Store.Redis.URL.Read()
				must(t, err)
			}
			replicas, peers := r.find(t, "StatefulSet", "alertgate").Spec.Replicas, cfg.Alertmanagers[0].URLs
			if replicas != c.replicas || redis != c.redis || peers[len(peers)-1] != c.lastPeer {
				t.Errorf("%d replicas on %q poll %v, want %+v", replicas, redis, peers, c)
			}
		})
	}
}

func TestValuesThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--set=replicas=2":           "several replicas need a Redis",
		"--set=image=":               "set image",
		"--set=replicaCount=2":       "replicaCount",
		"--set=externalURL=gate":     "externalURL",
		"--set=config=alertgate.yml": "--set-file",
		"--set-file=config=" + temp(t, `{"auth": {"open": true}}`): "cannot add alertmanagers",
	} {
		if _, err := tryRender(t, flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", flag, want, err)
		}
	}
}

func TestChangesReachThePods(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, flag := range []string{"replicas=1", "config.auth.open=true", "templateFiles.a=one", "templateFiles.a=two"} {
		pod := render(t, "--set=externalURL=https://example.com,"+flag).find(t, "StatefulSet", "alertgate").Spec.Template
		sum := pod.Metadata.Annotations["checksum/config"]
		if seen[sum] {
			t.Errorf("%s restarts no pod", flag)
		}
		seen[sum] = true
		if args := pod.Spec.Containers[0].Args; !slices.Contains(args, "--web.external-url=https://example.com") {
			t.Errorf("no external URL in %v", args)
		}
	}
}

func TestAnImportedConfigLoadsWithItsTemplatesAndSecrets(t *testing.T) {
	t.Parallel()
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "gate")
	const template = `{{ define "team.title" }}{{ .CommonLabels.alertname }}{{ end }}`
	file := write(t, filepath.Join(dir, "team.tmpl"), template)
	source, err := amconfig.Load(write(t, filepath.Join(dir, "alertmanager.yml"), `
templates: ["*.tmpl"]
route: {receiver: team}
receivers:
  - name: team
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/keys/team.key
        description: '{{ template "team.title" . }}'
    slack_configs:
      - api_url: http://127.0.0.1:1/very-secret
`))
	must(t, err)
	result, err := importer.Convert(source, importer.Options{URL: "http://alertgate.monitoring.svc:9797", Now: time.Now()})
	must(t, err)
	must(t, result.Write(out, false))
	r := render(t, "--set-file=config="+filepath.Join(out, importer.GateFile), `--set-file=templateFiles.team\.tmpl=`+file,
		"--set=alertmanagerSecrets={keys},existingSecrets=null")

	// A pod does not have the files where the import found them.
	write(t, file, "{{ broken")
	for _, warning := range r.load(t).Warnings {
		if strings.Contains(warning, "templ") || strings.Contains(warning, "team.key") {
			t.Error(warning)
		}
	}
	if strings.Contains(string(r), "very-secret") {
		t.Error("a secret is outside a Secret")
	}
	must(t, validate(t, r))
}

func TestTheStackFindsTheMonitorTheRulesAndTheDashboard(t *testing.T) {
	t.Parallel()
	r := render(t, "--set=stack.release=prom")
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		if labels := r.find(t, kind, "alertgate").Metadata.Labels; labels["release"] != "prom" {
			t.Errorf("the %s has the labels %v", kind, labels)
		}
	}
	monitor, service := r.find(t, "ServiceMonitor", "alertgate").Spec, r.find(t, "Service", "alertgate").Metadata.Labels
	var selector map[string]map[string]string
	must(t, monitor.Selector.Decode(&selector))
	for name, value := range selector["matchLabels"] {
		if service[name] != value {
			t.Errorf("the Service lacks %s=%s", name, value)
		}
	}
	if job := service[monitor.JobLabel]; job != "alertgate" {
		t.Errorf("the job is %q", job)
	}
	dashboard := r.find(t, "ConfigMap", "alertgate-dashboard")
	if dashboard.Metadata.Labels["grafana_dashboard"] != "1" || dashboard.Data["alertgate.json"] != rig.ReadFile(t, "examples/monitoring/dashboard.json") {
		t.Error("the ConfigMap is not the dashboard, labelled for Grafana's sidecar")
	}
}

func TestLosingTheLastPodPagesPastAlertgate(t *testing.T) {
	t.Parallel()
	groups := render(t).find(t, "PrometheusRule", "alertgate").Spec.Groups
	rules := toYAML(t, tree{"groups": &groups})
	if strings.Contains(rules, "alert: Watchdog") {
		t.Error("the stack would have two Watchdogs")
	}
	run(t, "promtool", "test", "rules", temp(t, `
rule_files: [`+temp(t, rules)+`]
tests:
  - interval: 1m
    input_series: [{series: 'up{job="alertgate", instance="a"}', values: 1x4 stale}]
    promql_expr_test:
      - {eval_time: 4m, expr: ALERTS}
      - eval_time: 7m
        expr: ALERTS
        exp_samples: [{labels: 'ALERTS{alertname="AlertgateDown", alertstate="firing", severity="critical"}', value: 1}]
`))
	file := stackConfig(t)
	run(t, "amtool", "check-config", file)
	for alert, receivers := range map[string]string{"AlertgateDown": "past-alertgate", "KubeAPIDown": "alertgate", "Watchdog": "alertgate,watchdog"} {
		run(t, "amtool", "config", "routes", "test", "--config.file="+file, "--verify.receivers="+receivers, "alertname="+alert, "severity=critical")
	}
}
