package message

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"
)

func TestTitleNamesWhatIsBroken(t *testing.T) {
	const state = "kube-state-metrics"
	for want, members := range map[string][]model.LabelSet{
		"cart-1":            {{"job": state, "pod": "cart-1"}},
		"cart-2":            {{"job": "gpu", "pod": "gpu-agent-x", "exported_pod": "cart-2"}},
		"cart":              {{"job": state, "pod": state + "-x", "deployment": "cart"}},
		"node-7":            {{"job": state, "pod": state + "-x", "node": "node-7"}},
		"data-0":            {{"job": "kubelet", "persistentvolumeclaim": "data-0"}},
		"db-exporter-0":     {{"job": state, "pod": "db-exporter-0"}},
		"10.9.8.7:8080":     {{"job": "node", "pod": "node-exporter-x"}},
		"cart-1 and 1 more": {{"job": state, "pod": "cart-1"}, {"job": state, "pod": "cart-2"}},
		"cart and 1 more":   {{"job": state, "pod": state + "-x", "deployment": "cart"}, {"job": state, "pod": state + "-x", "deployment": "shop"}},
	} {
		n := opening(len(members))
		for i, labels := range members {
			n.Alerts[i].Labels = labels.Merge(model.LabelSet{"instance": "10.9.8.7:8080"})
		}
		if got := summarize(n).incidentTitle(); !strings.HasSuffix(got, ") on "+want+": Nearly full") {
			t.Errorf("got %q, want it on %s", got, want)
		}
	}
}
