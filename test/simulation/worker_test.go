package simulation

import (
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
)

// These are as in package delivery.
const (
	renewEvery  = incident.LeaseTime * 3 / 10
	storeRetry  = 500 * time.Millisecond
	outageGrace = 3 * storeRetry
)

// outbox does what a queue of package delivery does, in steps that anything may
// come between: claim, write out, send, record.
type outbox struct {
	*process
	ledger      *ledger.Ledger
	source      string
	destination string
	working     map[fingerprint.Fingerprint]bool
	storeAway   bool
	graceEnd    time.Time
}

func newOutboxes(p *process) (outboxes []*outbox) {
	for i, l := range p.engine.Failover.Ledgers() {
		for _, destination := range destinations {
			outboxes = append(outboxes, &outbox{
				process: p, ledger: l, source: [...]string{"store", "journal"}[i], destination: destination,
				working: map[fingerprint.Fingerprint]bool{},
			})
		}
	}
	return outboxes
}

func (o *outbox) dispatch() (next time.Time, err error) {
	due, next, err := o.ledger.Deliverable(ctx, o.destination, 64)
	if err == nil && o.storeAway {
		o.graceEnd = o.clock().Add(outageGrace)
	}
	if o.storeAway = err != nil; len(due) > 0 && o.clock().Before(o.graceEnd) {
		return o.graceEnd, nil
	}
	for _, fp := range due {
		if !o.working[fp] {
			o.working[fp] = true
			o.step(o.latency(), func() { o.claim(fp) })
		}
	}
	return next, err
}

func (o *outbox) latency() time.Duration { return o.between(time.Millisecond, 300*time.Millisecond) }

func (o *outbox) claim(fp fingerprint.Fingerprint) {
	owner, claimedAt := incident.Owner(o.random.Uint64()|1), o.now
	outcomes, err := o.ledger.Apply(ctx, ledger.Op{
		Fingerprint: fp, Event: incident.Claim{Destination: o.destination, Owner: owner}, FoundIn: ledger.Outbox(o.destination),
	})
	switch {
	case err != nil:
		o.settle(fp, incident.Released{Job: &incident.Job{Destination: o.destination, Owner: owner}})
	case outcomes[0].Job == nil:
		delete(o.working, fp)
	default:
		o.step(time.Millisecond, func() { o.writeOut(fp, outcomes[0].Job, claimedAt) })
	}
}

func (o *outbox) writeOut(fp fingerprint.Fingerprint, job *incident.Job, claimedAt time.Time) {
	inc, err := o.ledger.ReadWhole(ctx, fp)
	renewal := incident.Outcome{Job: job}
	if err == nil && o.now.Sub(claimedAt) > renewEvery {
		renewal, err = o.ledger.ApplyOne(ctx, fp, incident.Renew{Job: job})
	}
	if err != nil || renewal.Job == nil {
		o.settle(fp, incident.Released{Job: job})
		return
	}
	n := inc.Notification(job, o.ledger.Env())
	o.step(o.latency(), func() { o.send(job, n) })
}

func (o *outbox) send(job *incident.Job, n notification.Notification) {
	var result incident.Event = incident.Failed{Job: job, Started: o.clock(), Error: "503", RetryIn: o.between(time.Second, 5*time.Second)}
	if o.providersFailing == 0 || o.chance(0.2) {
		o.logf("%s sends from its %s to %s: %s %s %s, ending %s, receipt %q", o.name, o.source, n.Destination, n.Kind, n.Key, n.Severity, n.Ending, n.Receipt)
		if o.bug == sentTwice {
			o.problemOf(n).shown[n.Destination].receive(n)
		}
		receipt := o.problemOf(n).shown[n.Destination].receive(n)
		if o.responsesLost == 0 || o.chance(0.5) {
			result = incident.Delivered{Job: job, Receipt: receipt}
		}
	} else if o.bug == recordedBeforeSending {
		result = incident.Delivered{Job: job}
	}
	o.step(o.latency(), func() { o.settle(n.Fingerprint, result) })
}

func (o *outbox) settle(fp fingerprint.Fingerprint, result incident.Event) {
	if _, err := o.ledger.ApplyOne(ctx, fp, result); err != nil {
		o.step(storeRetry, func() { o.settle(fp, result) })
		return
	}
	delete(o.working, fp)
}
