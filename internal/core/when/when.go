// Package when compares times of which the zero value means "none".
package when

import "time"

// Earliest returns the earliest of the times that are set, or zero.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// Latest returns the latest of the times, or zero.
func Latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// Due reports whether a timer is set and has run out.
func Due(timer, now time.Time) bool { return !timer.IsZero() && !now.Before(timer) }

// NextPeriod counts whole periods from a start, so that asking again does not move the timer.
func NextPeriod(start time.Time, period time.Duration, now time.Time) time.Time {
	return start.Add(max(now.Sub(start), 0).Truncate(period) + period)
}

// Doubled doubles a wait some number of times, up to a limit. It never returns less than wait.
func Doubled(wait time.Duration, times int, limit time.Duration) time.Duration {
	for ; times > 0 && wait < limit; times-- {
		wait = min(2*wait, limit)
	}
	return wait
}
