package follow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	// pollTimeout bounds the requests of one poll.
	pollTimeout = 90 * time.Second
	// storeTimeout bounds handing the lease back, which a stop waits for.
	storeTimeout = 2 * time.Second
)

// subject is one question, with whom it is asked for.
type subject struct {
	notification.Question
	incident    *incident.Incident
	destination string
}

// turn polls an account if it is this replica's to poll. It returns when to try next,
// and the store's errors alone.
func (f *Follower) turn(ctx context.Context, a *account) (next time.Time, err error) {
	began := f.opts.Now()
	next = began.Add(a.interval)
	if !f.opts.Stores.StoreUp() {
		return next, nil
	}
	known, err := f.readLease(ctx, a)
	if err != nil || !known.freeFor(f.id, began) {
		return next, err
	}
	if began.Before(known.NotBefore) {
		return known.NotBefore, nil
	}
	subjects, err := f.subjects(ctx, a)
	if err != nil || len(subjects) == 0 && known.Error == "" {
		return next, err
	}
	if held, err := f.hold(ctx, a, func(l *lease) { l.Until = began.Add(pollTimeout + a.interval) }); !held {
		return next, err
	}

	var answers destination.Answers
	var health Health // with nothing to follow, nothing fails
	if len(subjects) > 0 {
		answers, health = f.poll(ctx, a, subjects, known.Health)
		err = f.apply(ctx, subjects, answers, began)
	}
	next = began.Add(max(a.interval, answers.Pause))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	_, failed := f.hold(ctx, a, func(l *lease) {
		l.Health, l.NotBefore, l.Until = health, began.Add(answers.Pause), next.Add(a.interval)
	})
	return next, cmp.Or(err, failed)
}

func (f *Follower) subjects(ctx context.Context, a *account) (subjects []subject, err error) {
	l, seen := f.opts.Stores.Ledger, map[fingerprint.Fingerprint]bool{}
	visit := func(entries []store.Entry) error {
		incidents, err := l.ReadEntries(ctx, entries, incident.Needs{})
		for _, inc := range incidents {
			if seen[inc.Fingerprint] {
				continue
			}
			seen[inc.Fingerprint] = true
			for _, name := range a.destinations {
				for _, q := range inc.Questions(name) {
					subjects = append(subjects, subject{q, inc, name})
				}
			}
		}
		return err
	}
	for _, index := range append(ledger.ActiveIndexes(f.opts.Rules.Load().ActiveVersions()), ledger.Resolving) {
		if err := l.Each(ctx, index, visit); err != nil {
			return nil, err
		}
	}
	return subjects, nil
}

func (f *Follower) poll(ctx context.Context, a *account, subjects []subject, before Health) (destination.Answers, Health) {
	questions := make([]notification.Question, len(subjects))
	for i, s := range subjects {
		questions[i] = s.Question
	}
	asking, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	answers, err := a.poller.Poll(asking, questions, a.interval)
	f.requests.WithLabelValues(a.destinations[0]).Add(float64(answers.Requests))
	if ctx.Err() != nil {
		return answers, before // cut short by a reload or a stop
	}
	failure, failed := errors.AsType[*destination.Failure](err)
	for _, name := range a.destinations {
		if f.polls.WithLabelValues(name).Inc(); failed {
			f.failures.WithLabelValues(name, string(failure.Reason)).Inc()
		}
	}
	if err == nil {
		return answers, Health{}
	}
	if before.Error != err.Error() {
		f.opts.Logger.Warn("Could not poll a destination; paging goes on", "destination", a.destinations[0], "err", err)
	}
	return answers, Health{cmp.Or(before.FailingSince, f.opts.Now().UTC()), err.Error()}
}

// apply records an answer only after its action, so that a crash in between repeats that.
func (f *Follower) apply(ctx context.Context, subjects []subject, answers destination.Answers, askedAt time.Time) (err error) {
	var ops []ledger.Op
	for _, s := range subjects {
		remote, answered := answers.ByKey[s.Key]
		e := incident.Observed{Remote: remote, Destination: s.destination, Key: s.Key, AskedAt: askedAt}
		if !answered || e.Stale(s.incident) {
			continue
		}
		if action, ok := e.Action(s.incident); ok {
			if _, failed := f.opts.Gate.Act(ctx, s.incident.Fingerprint, action); failed != nil {
				err = failed
				continue
			}
		}
		if resolved, ok := e.StormResolved(s.incident); ok {
			if failed := f.opts.Gate.ShareResolve(ctx, s.incident.Fingerprint, resolved); failed != nil {
				err = failed
				continue
			}
		}
		ops = append(ops, ledger.Op{Fingerprint: s.incident.Fingerprint, Event: e})
	}
	if len(ops) == 0 || !f.opts.Stores.StoreUp() {
		return err
	}
	_, failed := f.opts.Stores.Ledger.Apply(ctx, ops...)
	return cmp.Or(err, failed)
}
