package replay

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/importer"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Migration is Alertmanager's configuration without alertgate, and with it.
type Migration struct {
	Before, After *amconfig.Config
	// ToGate has the webhooks of After that go to alertgate.
	ToGate map[*amconfig.Integration]bool
	// Imported is alertgate's configuration as import makes it.
	Imported *config.Config

	moves []importer.Move
}

// ImportedName is what messages call a config that is imported on the fly.
const ImportedName = "the imported " + importer.GateFile

// NewMigration loads the import of before.
func NewMigration(before *amconfig.Config, result *importer.Result) (m Migration, err error) {
	m.Before, m.moves = before, result.Moves
	if m.After, err = amconfig.Parse(result.Alertmanager, "the imported "+importer.AlertmanagerFile, "."); err != nil {
		return m, err
	}
	m.ToGate = m.After.WebhooksTo(result.WebhookURL)
	m.Imported, err = config.Parse(result.Gate, ImportedName, ".")
	return m, err
}

// AlertmanagerAlone is what Alertmanager would have sent by itself.
type AlertmanagerAlone struct {
	Reach
	// Stayed is what it still sends beside alertgate. The report's totals include it.
	Stayed Reach `json:"stayed"`
	// Rules has the most pages first, and then the most posts.
	Rules []RuleReach `json:"rules"`
	// Later and NotSent have each of its pages that alertgate sends later, or not at
	// all. Added has each of alertgate's that it would not have sent.
	Later   []Page `json:"later"`
	NotSent []Page `json:"not_sent"`
	Added   []Page `json:"added"`
	// LongestDelaySeconds is the longest of Later.
	LongestDelaySeconds float64 `json:"longest_delay_seconds"`
	// Destinations has the most pages of Alertmanager's first, and then the most posts.
	Destinations []*DestinationTotals `json:"destinations"`

	postsPaired bool // some receiver that has only Slack has posted
}

// DestinationTotals compares what one destination gets.
type DestinationTotals struct {
	Name string `json:"name"`
	// Stays says that Alertmanager goes on serving it.
	Stays bool `json:"stays,omitzero"`
	// Reach is from Alertmanager alone.
	Reach
	WithAlertgate       Reach   `json:"with_alertgate"`
	Later               int     `json:"later"`
	NotSent             int     `json:"not_sent"`
	Added               int     `json:"added"`
	LongestDelaySeconds float64 `json:"longest_delay_seconds"`
}

// RuleReach is the share of one rule.
type RuleReach struct {
	Name string `json:"name"`
	Reach
}

// RunMigration takes a history as what Prometheus sent, and plays it through
// Alertmanager alone, and through Alertmanager and then cfg.
func RunMigration(ctx context.Context, source history.Source, cfg *config.Config, migration Migration) (*Report, error) {
	t, pairs, targets := newTally(cfg), newMatcher(), newCounterparts(migration, cfg)
	ours, judge := pairs.side(cfg, cfg, false), newJudge(pairs, targets)
	ours.audiences, ours.log = targets.audiences, judge.log
	machine := NewMachine(cfg, func(at time.Time, change *ledger.Change) {
		t.watch(at, change)
		ours.watch(at, change)
	})
	alone, stayed := newDirect(pairs), newDirect(pairs)
	var failure error
	before := ammodel.New(migration.Before, func(n *ammodel.Notification) {
		if reach, about := alone.take(n); reach != (Reach{}) {
			judge.take(n, reach, about)
		}
	})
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
				pairs.release(id, entry.At)
				delete(held, id)
			}
			if fires && !fired {
				pairs.hold(id, a.Labels)
				held[id] = true
			}
		}
	}
	if err := advance(when.Latest(before.Settled(), after.Settled())); err != nil {
		return nil, err
	}
	if err := machine.Finish(ctx); err != nil {
		return nil, err
	}

	t.report.add(stayed.total)
	for _, rule := range stayed.sorted() {
		t.rules.get(rule.Name).add(rule.Reach)
	}
	report := t.finish()
	report.Alertmanager = judge.finish(report.Destinations)
	report.Alertmanager.Reach, report.Alertmanager.Stayed, report.Alertmanager.Rules = alone.total, stayed.total, alone.sorted()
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
