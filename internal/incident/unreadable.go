package incident

import (
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/routing"
)

// Damaged is the first event of an incident whose record could not be read, and
// has been set aside. What still fires is announced at its next repeat.
type Damaged struct{ Cause string }

// Needs implements Event.
func (Damaged) Needs() Needs { return Needs{} }

func (e Damaged) apply(s *step) {
	if _, _, isSighting := SplitSightingKey(s.Fingerprint); !isSighting && s.FirstSeen.IsZero() {
		s.FirstSeen, s.Since = s.now, s.now // so that it is listed, with its loss
	}
	s.lose(Loss{Kind: Unreadable, Key: string(s.Fingerprint), Detail: cut(e.Cause, maxErrorBytes)})
}

// reportLostOutbox handles a worker that was led here by the index entry of a
// damaged record. That record held something for its destination, perhaps a page.
func (s *step) reportLostOutbox(destination string) {
	if s.Lane(destination) != nil || !slices.ContainsFunc(s.Losses, func(l Loss) bool { return l.Kind == Unreadable }) {
		return
	}
	s.notice([]string{destination}, routing.Critical,
		fmt.Sprintf("A notification about %s was lost with its damaged record. Look in Alertmanager for what is firing.", s.Fingerprint))
}

// Detach tells an incident in a journal that the store holds a newer release's
// record of it. No handover is coming, so the journal runs all of its lifecycle,
// closing included, and forgets it once its cooldowns are over.
type Detach struct{}

// Needs implements Event.
func (Detach) Needs() Needs { return Needs{} }

func (Detach) apply(s *step) {
	s.detached = true
	s.env = s.under(s.env)
}

// Detached reports whether the incident has had a Detach.
func (inc *Incident) Detached() bool { return inc.detached }

// under returns the Env as it applies to this incident.
func (inc *Incident) under(env *Env) *Env {
	if !inc.detached {
		return env
	}
	alone := *env
	alone.Provisional, alone.InOutage = false, false
	return &alone
}
