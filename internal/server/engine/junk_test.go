package engine_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

var junkMessages = flag.Int("junk", 0, "send this many junk messages under the default caps")

// scale knows the size of every record that is written through it.
type scale struct {
	store.Store
	sizes map[string]int
}

func (s scale) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	for i := range writes {
		if w := &writes[i]; w.Delete {
			delete(s.sizes, w.Key)
		} else {
			s.sizes[w.Key] = len(w.Key) + len(w.Head)
			for _, part := range w.Put {
				s.sizes[w.Key] += len(part.Name) + len(part.Value)
			}
		}
	}
	return s.Store.Commit(ctx, writes)
}

func TestJunkLeavesTheStoreAndTheMetricsBounded(t *testing.T) {
	const batch, bookkeeping = 50, 100
	messages, caps, padding := 3*spareBacklog, "    max_entries: 50\nlimits: {max_drops: 50}", strings.Repeat("z", 20_000)
	if *junkMessages > 0 {
		messages, caps, padding = *junkMessages, "", ""
	}
	r := hygienic(t, auditRule+canaryRule+dropRules+errorKind+caps)
	sizes := map[string]int{}
	r.link.Store = scale{r.store, sizes}
	for sent := 0; sent < messages; sent += batch {
		var payload receiver.Payload
		for i := sent; i < sent+batch; i++ {
			a := r.named(word(i), "instance", "noise")
			if sent/batch%2 == 0 {
				if a = r.appError(word(i)); i == messages-2*batch {
					a = r.appError(padding + "!")
				}
				a.Labels["job"] = a.Annotations["message"]
			}
			resolved := a
			resolved.Resolved = true
			payload.Alerts = append(payload.Alerts, a, resolved)
		}
		_, err := r.Gate.Ingest(t.Context(), &payload)
		r.must(err)
		r.now = r.now.Add(10 * time.Millisecond)
		if sent%(100*batch) == 0 {
			r.must(r.Noise.RunOnce(t.Context()))
		}
	}

	total, rules := 0, r.Rules.Config().Hygiene
	for key, size := range sizes {
		if total += size; strings.HasPrefix(key, "seen:") && size > 8<<10 {
			t.Errorf("%s takes %d bytes", key, size)
		}
	}
	t.Logf("%d messages and their resolves left %d records, %d bytes", messages, len(sizes), total)
	if limit := rules.MaxDrops + rules.Kinds[0].MaxEntries + spareBacklog + bookkeeping; len(sizes) > limit {
		t.Errorf("%d records, want at most %d", len(sizes), limit)
	}
	equal(t, "first-seen series", len(r.series("alertgate_first_seen_total")), 1)
	equal(t, "drop series", len(r.series("alertgate_drops_total")), 2)
}

// Each batch has two drops, four errors and four incidents. In "new", none has
// been heard before.
func BenchmarkTenSignalsWithAllRulesOn(b *testing.B) {
	for name, step := range map[string]int{"new": 1, "repeated": 0} {
		b.Run(name, func(b *testing.B) {
			r := hygienic(b, auditRule+canaryRule+dropRules+errorKind)
			for n := 0; b.Loop(); n += step {
				r.now = r.now.Add(11 * time.Second) // so that repeats are written too
				alerts := []receiver.Alert{r.named("Noise", "instance", "noise", "job", word(n)), r.named("Banned", "instance", "banned", "job", word(n))}
				for i := range 4 {
					alerts = append(alerts, r.named(word(i), "job", word(n)),
						r.appError(fmt.Sprintf("%s %s: GET https://db.example/%d timed out after 30s", word(n), word(i), n)))
				}
				_, err := r.Gate.Ingest(b.Context(), &receiver.Payload{Alerts: alerts})
				r.must(err)
			}
		})
	}
}
