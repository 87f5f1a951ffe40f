package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/wire"
)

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
	// Unreadable is a stored record that was damaged. It concerns every destination, and names none.
	Unreadable LossKind = "damaged"
)

// Loss stays on its incident for someone to deal with.
type Loss struct {
	At          time.Time
	Kind        LossKind
	Destination string
	Key         string
	Detail      string

	unknown wire.Unknown
}

func (s *step) lose(loss Loss) {
	loss.At = s.now
	s.out.Losses = append(s.out.Losses, loss)
	s.Losses = append(s.Losses[max(0, len(s.Losses)-maxLosses+1):], loss)
	cause := causeGivenUp
	switch loss.Kind {
	case Orphaned:
		cause = causeOrphaned
	case Unreadable:
		cause = causeDamaged
	case GivenUp:
	}
	s.log(Entry{cause: cause, Destination: loss.Destination, Detail: loss.Detail})
}
