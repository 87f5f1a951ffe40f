package configs

import (
	"reflect"
	"testing"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

func TestShippedConfigurationsHaveTheRecommendedSettings(t *testing.T) {
	key, value := Storm()
	text, err := yaml.Marshal(map[string]map[string]*yaml.Node{"route": {key.Value: value}})
	if err != nil {
		t.Fatal(err)
	}
	want, err := config.Parse(text, "recommended", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{
		"alertgate.yml", "kube-prometheus.yml", "../examples/compose/alertgate.yml", "../examples/helm/files/alertgate.yml",
		"../examples/systemd/alertgate.yml", "../examples/new-errors/alertgate.yml",
	} {
		got, err := config.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		fields := want.Scheme.Fields()
		if own := got.Scheme.Fields(); len(own) < len(fields) || !reflect.DeepEqual(own[:len(fields)], fields) {
			t.Errorf("%s does not begin with the built-in fields", file)
		} else if builtIn := len(own) == len(fields); builtIn != (got.Scheme.Version() == want.Scheme.Version()) {
			t.Errorf("%s has version %d; only the built-in fields may have %d, and they must", file, got.Scheme.Version(), want.Scheme.Version())
		}
		if hold := got.Router.Route(nil, routing.Critical)[0].Policy.MaxHold; hold != 0 {
			t.Errorf("%s holds a critical for %s", file, hold)
		}
		g, w := got.Router.Route(nil, routing.Warning)[0].Policy, want.Router.Route(nil, routing.Warning)[0].Policy
		if g.MaxResolveAfter != w.MaxResolveAfter || g.NewsAfter != w.NewsAfter || g.Spread != w.Spread || !reflect.DeepEqual(g.Storm, w.Storm) {
			t.Errorf("%s has %+v, want the quiet settings of %+v", file, g, w)
		}
	}
}

func TestTheStarterKeepsProblemsApartAndFoldsPods(t *testing.T) {
	cfg, err := config.Load("alertgate.yml")
	if err != nil {
		t.Fatal(err)
	}
	base := model.LabelSet{"alertname": "A", "rule_id": "1", "namespace": "shop", "service": "exporter", "cluster": "eu"}
	for label, wantSame := range map[model.LabelName]bool{
		"alertname": false, "rule_id": false, "grafana_folder": false, "sloth_id": false, "slo": false, "job": false,
		"service.name": false, "service_name": false, "deployment.environment": false, "deployment_environment": false,
		"exported_namespace": false, "pod": true, "instance": true, "exported_pod": true, "service.instance.id": true,
	} {
		one, other := base.Merge(model.LabelSet{label: "x"}), base.Merge(model.LabelSet{label: "y"})
		if same := cfg.Scheme.Of(one) == cfg.Scheme.Of(other); same != wantSame {
			t.Errorf("two values of %s are one incident: %t, want %t", label, same, wantSame)
		}
	}
}
