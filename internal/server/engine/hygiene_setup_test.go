package engine_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/intake/firstseen"
	"github.com/alertgate/alertgate/internal/intake/noise"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

const (
	day = 24 * time.Hour

	hygieneBase = `
route: {destinations: [pager], resolve_after: 20s, max_hold: 30s, escalation: update}
destinations:
  - {name: pager, log: {}}
  - {name: chat, log: {}}
`
	errorKind = `
first_seen:
  - kind: error
    matchers: ['alertname="AppError"']
    fields: [{name: message, from: ["annotation:message"], normalize: signature}]
    destinations: [chat]
`
	dropRules = `
drop:
  - {tag: NOISE, matchers: ['instance="noise"']}
  - {tag: BANNED, matchers: ['instance="banned"'], permanent: true}
`
)

func hygienic(t testing.TB, rules string) *replica { return newCluster(t).add(hygieneBase + rules) }

// skip moves the clock at once, and then does the background work.
func (c *cluster) skip(d time.Duration) {
	c.now = c.now.Add(d)
	c.pass(time.Second)
}

// named is a warning with more labels, given as pairs.
func (c *cluster) named(rule string, pairs ...string) receiver.Alert {
	a := c.alert("a", "warning")
	a.Labels["alertname"] = model.LabelValue(rule)
	for i := 0; i < len(pairs); i += 2 {
		a.Labels[model.LabelName(pairs[i])] = model.LabelValue(pairs[i+1])
	}
	return a
}

func (c *cluster) appError(message string) receiver.Alert {
	a := c.named("AppError")
	a.Annotations = model.LabelSet{"message": model.LabelValue(message)}
	return a
}

// word spells a number without digits, which a signature would fold together.
func word(n int) string {
	letters := []byte(strconv.Itoa(n))
	for i := range letters {
		letters[i] += 'g' - '0'
	}
	return string(letters)
}

func (r *replica) see(id, message string) firstseen.Sighting {
	answer, err := r.FirstSeen.Sight(r.t.Context(), "error", id, model.LabelSet{"severity": "warning"}, model.LabelSet{"message": model.LabelValue(message)})
	if err != nil {
		r.t.Error(err)
	}
	return answer
}

func (r *replica) decides(a receiver.Alert, want incident.Decision) fingerprint.Fingerprint {
	r.t.Helper()
	verdict := r.fire(a)
	equal(r.t, "decision", verdict.Decision, want)
	return verdict.Fingerprint
}

func (r *replica) unlist(fp fingerprint.Fingerprint, from incident.Registry) {
	r.t.Helper()
	outcome, err := r.Gate.Act(r.t.Context(), fp, incident.DeleteEntry{From: from})
	r.must(err)
	equal(r.t, "entry found", outcome.Deleted, true)
}

func (r *replica) stored(fp fingerprint.Fingerprint) *incident.Incident {
	inc, err := r.View.ReadWhole(r.t.Context(), fp)
	r.must(err)
	return inc
}

func (r *replica) expectEntries(index store.Index, want int) {
	r.t.Helper()
	got, err := store.CountOne(r.t.Context(), r.View.Store, index)
	r.must(err)
	equal(r.t, "entries in "+string(index), got, want)
}

func (r *replica) stats() noise.Stats {
	n, err := r.Noise.Stats(r.t.Context())
	r.must(err)
	return n
}

// series returns the values of a counter or gauge, for the series that have all of labels.
func (r *replica) series(name string, labels ...string) (values []int) {
	families, err := r.registry.Gather()
	r.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			missing := slices.Clone(labels)
			for _, pair := range m.GetLabel() {
				missing = slices.DeleteFunc(missing, func(value string) bool { return value == pair.GetValue() })
			}
			if family.GetName() == name && len(missing) == 0 {
				values = append(values, int(m.GetCounter().GetValue()+m.GetGauge().GetValue()))
			}
		}
	}
	return values
}

func (r *replica) metric(name string, labels ...string) int {
	r.t.Helper()
	values := r.series(name, labels...)
	equal(r.t, "series of "+name, len(values), 1)
	return values[0]
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
