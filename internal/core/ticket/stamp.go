package ticket

import "time"

// Stamp is a time that also orders the events of one millisecond. A new one is later than
// all that its writer has seen, so a replica with a slow clock cannot reverse cause and effect.
type Stamp int64

const stampsPerMillisecond = 1024

// StampOf returns the first stamp of a millisecond, or zero for the zero time.
func StampOf(t time.Time) Stamp {
	if t.IsZero() {
		return 0
	}
	return Stamp(t.UnixMilli() * stampsPerMillisecond)
}

// Time undoes StampOf.
func (s Stamp) Time() time.Time {
	if s == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(s / stampsPerMillisecond)).UTC()
}

func (s Stamp) next(now time.Time) Stamp { return max(s+1, StampOf(now)) }

func (s Stamp) within(d time.Duration, other Stamp) bool { return s.Time().Sub(other.Time()).Abs() < d }
