package incident

import (
	"slices"
	"strings"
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

// Loss stays on its incident for someone to deal with. That of a closing goes
// when another is delivered in its place.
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

// givenUpPrefix begins the Detail of a notification that was given up. It is stored.
func givenUpPrefix(kind Kind) string { return kind.String() + ": " }

// lostClosing matches the given-up closings of one of a lane's keys.
func (s *step) lostClosing(l *Lane, key keyForm) func(Loss) bool {
	return func(loss Loss) bool {
		return loss.Kind == GivenUp && loss.Destination == l.Destination &&
			loss.Key == key.of(s.Fingerprint) && strings.HasPrefix(loss.Detail, givenUpPrefix(Close))
	}
}

// makeGood forgets the losses that a delivered closing has put right. Where
// messages are edited, those are only the losses of the latest message.
func (s *step) makeGood(l *Lane, closing Item) {
	lost, byKey := s.lostClosing(l, closing.key), !s.env.Destinations[l.Destination].Edits
	s.Losses = slices.DeleteFunc(slices.Clone(s.Losses), func(loss Loss) bool {
		return lost(loss) && (byKey || !closing.stray && loss.At.After(l.announcedAt))
	})
}
