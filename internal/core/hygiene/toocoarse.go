package hygiene

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
)

const maxTooCoarse = 50

// identityLabels usually say what is broken. Labels that say which copy of it,
// such as pod, instance, node or zone, are meant to differ within an incident.
var identityLabels = [...]model.LabelName{
	"alertname", "rulename", "grafana_folder", "sloth_id", "slo",
	"namespace", "exported_namespace", "service", "exported_service", "service.name", "service_name", "job", "exported_job",
	"cluster", "environment", "env", "deployment.environment", "deployment_environment",
	"deployment.environment.name", "deployment_environment_name",
	"app", "application", "deployment", "statefulset", "daemonset", "team", "tenant", "database", "datname", "queue", "topic",
}

var identityIndex = func() map[model.LabelName]int {
	index := map[model.LabelName]int{}
	for i, name := range identityLabels {
		index[name] = i
	}
	return index
}()

// TooCoarse is a rule whose alerts shared an incident, though they differ in a
// label that looks like identity.
type TooCoarse struct {
	Rule  string `json:"rule"`
	Label string `json:"label"`
}

// IdentityValues holds a hash of the first value that one incident's alerts had
// for each label that looks like identity. The zero value has seen no alert.
type IdentityValues [len(identityLabels)]uint32

// Compare adds an alert, and notes in the tally where it differs from earlier ones.
func (v *IdentityValues) Compare(labels model.LabelSet, t *Tally) {
	for name, value := range labels {
		i, found := identityIndex[name]
		if !found || value == "" {
			continue
		}
		hash := uint32(xxhash.Sum64String(string(value)))
		if v[i] = cmp.Or(v[i], hash); v[i] != hash {
			t.noteTooCoarse(TooCoarse{RuleOf(labels), string(identityLabels[i])})
		}
	}
}

func (t *Tally) noteTooCoarse(finding TooCoarse) {
	if len(t.TooCoarse) < maxTooCoarse && !slices.Contains(t.TooCoarse, finding) {
		t.TooCoarse = append(t.TooCoarse, finding)
	}
}

// TooCoarseFor returns the tally's findings in order. It leaves out the labels
// that a field rewrites, since their values are merged on purpose.
func (t *Tally) TooCoarseFor(fields []fingerprint.Field) []TooCoarse {
	var rewritten []string
	for _, field := range fields {
		if field.Normalize != "" || len(field.Replace) > 0 {
			rewritten = append(rewritten, slices.Concat(field.From...)...)
		}
	}
	found := slices.DeleteFunc(append([]TooCoarse{}, t.TooCoarse...), func(f TooCoarse) bool { return slices.Contains(rewritten, f.Label) })
	slices.SortFunc(found, func(a, b TooCoarse) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Label, b.Label)) })
	return found
}
