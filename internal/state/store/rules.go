package store

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Limits on names, which every store holds to so that all accept the same writes.
const (
	MinPartNameBytes = 2
	MaxPartNameBytes = 64
	MaxKeyBytes      = 8 << 10 // also of an index's name
)

// ErrInvalidWrite marks a write that breaks the contract. Commit applies nothing
// from a batch that holds one, and trying again does not help.
var ErrInvalidWrite = errors.New("invalid write")

// Validate returns an ErrInvalidWrite for the first write that no store accepts.
func Validate(writes []Write) error {
	for i := range writes {
		if err := writes[i].validate(); err != nil {
			return fmt.Errorf("%w to %.80q: %w", ErrInvalidWrite, writes[i].Key, err)
		}
	}
	return nil
}

func (w *Write) validate() error {
	if w.Key == "" || len(w.Key) > MaxKeyBytes {
		return fmt.Errorf("key of %d bytes", len(w.Key))
	}
	if w.Delete {
		return nil
	}
	if w.Next == Absent || w.Next == Unreadable {
		return errors.New("no next version")
	}
	if w.Append && (w.Expect == Absent || w.Expect == Unreadable) {
		return errors.New("no head to append to")
	}
	for _, part := range w.Put {
		if !IsPartName(part.Name) || len(part.Value) == 0 {
			return fmt.Errorf("part %.80q with a value of %d bytes", part.Name, len(part.Value))
		}
	}
	for _, name := range w.Remove {
		if !IsPartName(name) {
			return fmt.Errorf("part name of %d bytes", len(name))
		}
	}
	for _, p := range w.Enter {
		if p.Index == "" || len(p.Index) > MaxKeyBytes || p.Score < 0 || p.Score > MaxScore {
			return fmt.Errorf("score %d in index %.80q", p.Score, p.Index)
		}
	}
	return nil
}

// IsPartName reports whether a part can have this name.
func IsPartName(name string) bool {
	return len(name) >= MinPartNameBytes && len(name) <= MaxPartNameBytes
}

// Outcome is what becomes of a write.
type Outcome int

// Commit reports every outcome but Conflict as having taken effect.
const (
	Conflict Outcome = iota
	AlreadyApplied
	Apply
)

// Against decides what becomes of the write when its record is at current.
func (w *Write) Against(current Version) Outcome {
	switch {
	case w.Delete && current == Absent:
		return Apply // the key may still have indexes to leave
	case !w.Delete && current == w.Next:
		return AlreadyApplied
	case current == w.Expect:
		return Apply
	default:
		return Conflict
	}
}

// Compare orders entries as an index does: by score, then by the bytes of the key.
func (e Entry) Compare(other Entry) int {
	if e.Score != other.Score {
		return cmp.Compare(e.Score, other.Score)
	}
	return strings.Compare(e.Key, other.Key)
}

// Compare orders entries as the query lists them.
func (q *Query) Compare(a, b Entry) int {
	if q.Descending {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// Start is the position that the listing follows, in the query's order. Keys are
// never empty, so an entry without one lies just below all others of its score.
func (q *Query) Start() Entry {
	start := Entry{Score: min(max(q.Min, 0), MaxScore+1)}
	if q.Descending {
		start = Entry{Score: min(max(q.Max, -1), MaxScore) + 1}
	}
	if q.After != nil && q.Compare(*q.After, start) > 0 {
		return *q.After
	}
	return start
}

// Covers reports whether the score lies within the query's bounds.
func (q *Query) Covers(score Score) bool {
	return q.Min <= score && score <= q.Max
}
