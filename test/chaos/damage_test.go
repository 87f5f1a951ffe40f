package chaos

import (
	"slices"
	"sync"
	"time"
)

const (
	// recordingTime is how long after a request its replica may not have stored the result.
	recordingTime = 2 * time.Second
	// failoverMargin is how long around a failover a replica may be without its primary.
	failoverMargin = 3 * time.Second
)

// span has no end if to is zero.
type span struct{ from, to time.Time }

func (s span) overlaps(other span) bool {
	return (s.to.IsZero() || !other.from.After(s.to)) && (other.to.IsZero() || !s.from.After(other.to))
}

// damage is when the faults struck that can make a duplicate.
type damage struct {
	mu               sync.Mutex
	kills, failovers []span
}

func (d *damage) noteKill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kills = append(d.kills, span{time.Now().Add(-recordingTime), time.Now().Add(recordingTime)})
}

func (d *damage) noteFailover(began time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failovers = append(d.failovers, span{began.Add(-failoverMargin), time.Now().Add(failoverMargin)})
}

// unrecorded reports whether alertgate may never have learnt that a request arrived. A fake may
// read a request after its sender was killed, and the closed connection shows whose it was.
func (d *damage) unrecorded(r request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.responseLost || r.connection.ClosedBefore(r.at.Add(2*recordingTime)) && slices.ContainsFunc(d.kills, span{r.at, r.at}.overlaps)
}

// explains returns how many duplicates the faults can have made of a problem that
// began at some time, and of which so many pages were due. An unrecorded request
// is repeated, and in a failover each replica may page alone.
func (d *damage) explains(requests []request, began time.Time, due int) (n int) {
	for _, r := range requests {
		if d.unrecorded(r) {
			n++
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.ContainsFunc(d.failovers, span{began, requests[len(requests)-1].at}.overlaps) {
		n += due * replicaCount
	}
	return n
}
