package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

func TestAStormKeepsChannelsApart(t *testing.T) {
	for _, c := range []struct {
		channel, warning string
		by               routing.LabelList
	}{
		{"#ops", "", routing.NewLabelList("zone")},
		{"#{{ .CommonLabels.service }}", "", routing.NewLabelList("service", "zone")},
		{"#{{ .CommonLabels.team }}", `"team", which is not in the fingerprint`, routing.NewLabelList("team", "zone")},
		{"#{{ .CommonLabels.severity }}", "escalation: reopen", routing.NewLabelList("severity", "zone")},
		{"{{ .CommonAnnotations.channel }}", "reads annotations", ""},
	} {
		text := fmt.Sprintf("route: {destinations: [chat], storm: {by: [zone]}}\ndestinations: [{name: chat, slack: {token: xoxb-1, channel: %q}}]", c.channel)
		cfg, err := config.Parse([]byte(text), "test.yml", "")
		if err != nil {
			t.Fatal(err)
		}
		if storm := cfg.Router.Route(nil, routing.Critical)[0].Policy.Storm; storm.By != c.by || (storm.After == 0) != (c.by == "") {
			t.Errorf("%s: storm is %+v", c.channel, storm)
		}
		if got := strings.Join(cfg.Warnings, "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%s: warnings are %q", c.channel, got)
		}
	}
}
