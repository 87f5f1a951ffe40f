package incident

import "time"

const (
	maxLosses     = 10
	maxErrorBytes = 300
)

// LossKind is a way in which a destination is left misinformed.
type LossKind string

const (
	// GivenUp is a notification that was never delivered.
	GivenUp LossKind = "given_up"
	// Orphaned is something open at a destination that can no longer be closed from here.
	Orphaned LossKind = "orphaned"
)

// Loss stays on its incident for someone to deal with.
type Loss struct {
	At          time.Time
	Kind        LossKind
	Destination string
	Key         string
	Detail      string
}

func (s *step) lose(loss Loss) {
	loss.At = s.now
	s.out.Losses = append(s.out.Losses, loss)
	s.Losses = append(s.Losses[max(0, len(s.Losses)-maxLosses+1):], loss)
	cause := causeGivenUp
	if loss.Kind == Orphaned {
		cause = causeOrphaned
	}
	s.log(Entry{cause: cause, Destination: loss.Destination, Detail: loss.Detail})
}
