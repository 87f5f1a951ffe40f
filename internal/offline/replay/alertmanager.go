package replay

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Migration is Alertmanager's configuration without alertgate, and with it.
type Migration struct {
	Before, After *amconfig.Config
	// ToGate has the webhooks of After that go to alertgate.
	ToGate map[*amconfig.Integration]bool
}

// AlertmanagerAlone is what Alertmanager would have sent by itself.
type AlertmanagerAlone struct {
	Reach
	// Stayed is what it still sends beside alertgate. The report's totals include it.
	Stayed Reach `json:"stayed"`
	// Rules has the most pages first, and then the most posts.
	Rules []RuleReach `json:"rules"`
	// Later and NotSent have each of its pages that alertgate sends later, or not at all.
	Later   []Page `json:"later"`
	NotSent []Page `json:"not_sent"`
}

// RuleReach is the share of one rule.
type RuleReach struct {
	Name string `json:"name"`
	Reach
}

// RunMigration takes a history as what Prometheus sent, and plays it through
// Alertmanager alone, and through Alertmanager and then cfg.
func RunMigration(ctx context.Context, source history.Source, cfg *config.Config, migration Migration) (*Report, error) {
	t, pairs := newTally(cfg), newMatcher(everyExample)
	ours := pairs.pagersOf(cfg)
	machine := NewMachine(cfg, func(at time.Time, change *ledger.Change) {
		t.watch(at, change)
		ours.watch(at, change, t.names.folds)
	})
	alone, stayed := newDirect(pairs, cfg.Router, true), newDirect(pairs, cfg.Router, false)
	var failure error
	before := ammodel.New(migration.Before, alone.take)
	after := ammodel.New(migration.After, func(n *ammodel.Notification) {
		if !migration.ToGate[n.Integration] {
			stayed.take(n)
		} else if failure == nil {
			_, failure = machine.Feed(ctx, n.At, &n.Payload)
		}
	})
	advance := func(to time.Time) error {
		t.until = to
		if err := cmp.Or(before.Advance(ctx, to), after.Advance(ctx, to)); err != nil {
			return err
		}
		if failure != nil {
			return failure
		}
		return machine.Advance(ctx, to)
	}
	held := map[model.Fingerprint]bool{} // in pairs; an abandoned alert stays until it is sent again

	for entry, err := range source(ctx) {
		if err != nil {
			return nil, err
		}
		t.read(&entry)
		if err := advance(entry.At); err != nil {
			return nil, err
		}
		for _, a := range entry.Payload.Alerts {
			id := a.Labels.Fingerprint()
			fired := before.Firing(id)
			before.Receive(a)
			after.Receive(a)
			fires := before.Firing(id)
			if held[id] && (!fired || !fires) {
				pairs.release(id)
				delete(held, id)
			}
			if fires && !fired {
				pairs.hold(id, a.Labels)
				held[id] = true
			}
		}
	}
	end := before.Settled()
	if after.Settled().After(end) {
		end = after.Settled()
	}
	if err := advance(end); err != nil {
		return nil, err
	}
	if err := machine.Finish(ctx); err != nil {
		return nil, err
	}

	t.report.add(stayed.total)
	for _, rule := range stayed.sorted() {
		t.rules.get(rule.Name).add(rule.Reach)
	}
	report, differences := t.finish(), pairs.finish().Examples
	report.Alertmanager = &AlertmanagerAlone{
		Reach: alone.total, Stayed: stayed.total, Rules: alone.sorted(), Later: differences.Delayed, NotSent: differences.Lost,
	}
	return report, nil
}

// Webhooks turns what Prometheus sent into what Alertmanager would send alertgate.
func (m Migration) Webhooks(source history.Source) history.Source {
	return func(ctx context.Context) iter.Seq2[history.Entry, error] {
		return func(yield func(history.Entry, error) bool) {
			wanted := true
			after := ammodel.New(m.After, func(n *ammodel.Notification) {
				if wanted && m.ToGate[n.Integration] {
					wanted = yield(history.Entry{At: n.At, Payload: n.Payload}, nil)
				}
			})
			advance := func(to time.Time) bool {
				if err := after.Advance(ctx, to); err != nil && wanted {
					yield(history.Entry{}, err)
					return false
				}
				return wanted
			}
			for entry, err := range source(ctx) {
				if err != nil {
					yield(history.Entry{}, err)
					return
				}
				if !advance(entry.At) {
					return
				}
				for _, a := range entry.Payload.Alerts {
					after.Receive(a)
				}
			}
			advance(after.Settled())
		}
	}
}

// LongestGroupInterval is that of the routes that lead to alertgate.
func (m Migration) LongestGroupInterval() (longest time.Duration) {
	for route := range m.After.Route.All() {
		integrations := m.After.Receiver(route.Receiver).Integrations
		for i := range integrations {
			if m.ToGate[&integrations[i]] {
				longest = max(longest, route.GroupInterval)
			}
		}
	}
	return longest
}
