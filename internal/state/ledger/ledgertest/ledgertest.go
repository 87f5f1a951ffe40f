// Package ledgertest sets up ledgers and their events for tests that run under
// testing/synctest.
package ledgertest

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// Policy is that of every alert.
var Policy = routing.Policy{Cooldown: time.Hour, ResolveAfter: 2200 * time.Millisecond, StaleAfter: time.Hour, Escalation: routing.Update}

// Cluster is what replicas share.
type Cluster struct {
	Store *memory.Store
	Env   *incident.Env
}

// NewCluster routes every alert to all the destinations.
func NewCluster(destinations ...string) *Cluster {
	env := &incident.Env{
		Router:       routing.New(routing.Config{Root: routing.Route{Destinations: destinations, Policy: Policy}}),
		Destinations: map[string]incident.Destination{},
		Retention:    10 * time.Minute,
		MaxMembers:   1000,
	}
	for _, name := range destinations {
		env.Destinations[name] = incident.Destination{}
	}
	return &Cluster{Store: memory.New(), Env: env}
}

// Replica is a ledger with its own clock, and its own link to the store.
type Replica struct {
	*ledger.Ledger
	Link *faulty.Store
	t    *testing.T
}

// Replica adds one whose clock is ahead by skew.
func (c *Cluster) Replica(t *testing.T, skew time.Duration) *Replica {
	link := faulty.New(c.Store, uint64(skew))
	return &Replica{t: t, Link: link, Ledger: ledger.New(ledger.Options{
		Store:  link,
		Env:    func() *incident.Env { return c.Env },
		Now:    func() time.Time { return time.Now().Add(skew) },
		Logger: slog.New(slog.DiscardHandler),
	})}
}

// StartTimers fires timers until the test ends.
func (r *Replica) StartTimers() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.RunTimers(ctx)
	}()
	r.t.Cleanup(func() {
		cancel()
		<-done
	})
}

// Must applies events, and returns the outcome of the first.
func (r *Replica) Must(ops ...ledger.Op) incident.Outcome {
	r.t.Helper()
	outcomes, err := r.Apply(r.t.Context(), ops...)
	if err != nil {
		r.t.Fatal(err)
	}
	return outcomes[0]
}

// Incident reads one whole.
func (r *Replica) Incident(name string) *incident.Incident {
	r.t.Helper()
	inc, err := r.ReadWhole(r.t.Context(), Fingerprint(name))
	if err != nil {
		r.t.Fatal(err)
	}
	return inc
}

// Entries counts the entries of some indexes together.
func (c *Cluster) Entries(indexes ...store.Index) (total int) {
	counts, _ := c.Store.Count(context.Background(), indexes) // fails only with its context
	for _, count := range counts {
		total += count
	}
	return total
}

// Fingerprint spells out a name of up to 12 bytes, and sorts as names do.
func Fingerprint(name string) fingerprint.Fingerprint {
	return fingerprint.Fingerprint(fmt.Sprintf("fp1:%x", fmt.Sprintf("%-12s", name)))
}

// Firing is a webhook in which one member of an incident fires.
func (c *Cluster) Firing(name, member string, level routing.Severity) ledger.Op {
	return c.webhook(name, member, level, false)
}

// Resolved is a webhook in which it has cleared.
func (c *Cluster) Resolved(name, member string, level routing.Severity) ledger.Op {
	return c.webhook(name, member, level, true)
}

func (c *Cluster) webhook(name, member string, level routing.Severity, resolved bool) ledger.Op {
	alert := &receiver.Alert{Resolved: resolved, Labels: model.LabelSet{
		"alertname": model.LabelValue(name), "instance": model.LabelValue(member), "severity": model.LabelValue(level.String()),
	}}
	return c.Webhook(name, alert)
}
