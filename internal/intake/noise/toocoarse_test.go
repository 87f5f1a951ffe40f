package noise

import (
	"slices"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/receiver"
)

func alertWith(label model.LabelName, value model.LabelValue) members.Alert {
	labels := model.LabelSet{"alertname": "Down", "namespace": "shop", "cluster": "eu", "instance": "a", label: value}
	return members.NewAlert(&receiver.Alert{Labels: labels}, "", config.Default().Router)
}

func TestOnlyLabelsThatLookLikeIdentityAreTooCoarse(t *testing.T) {
	fields := []fingerprint.Field{{From: []fingerprint.Source{{"team"}}, Normalize: fingerprint.Lowercase}}
	for label, want := range map[model.LabelName][]hygiene.TooCoarse{"job": {{Rule: "Down", Label: "job"}}, "pod": nil, "team": nil} {
		alerts := []members.Alert{alertWith(label, "db"), alertWith(label, "DB")}
		for _, perPayload := range []int{1, 2} {
			c, tally := comparisons{}, &hygiene.Tally{}
			c.compare("another", []members.Alert{alertWith("cluster", "us")}, tally)
			for payload := range slices.Chunk(alerts, perPayload) {
				c.compare("one", payload, tally)
			}
			if got := sum([]*hygiene.Tally{tally, tally}).TooCoarseFor(fields); !slices.Equal(got, want) {
				t.Errorf("%s, %d in a payload: got %v, want %v", label, perPayload, got, want)
			}
		}
	}
}
