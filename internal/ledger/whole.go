package ledger

import (
	"context"
	"sync"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
)

// wholeReads has the workers that ask while one read is under way share the next.
type wholeReads struct {
	turn chan struct{} // holds a token during a read
	mu   sync.Mutex
	next *sharedRead
}

type sharedRead struct {
	lookups   []Lookup
	incidents []*incident.Incident
	err       error
	done      chan struct{}
}

// ReadWhole loads one incident with all its members and its timeline.
func (l *Ledger) ReadWhole(ctx context.Context, fp fingerprint.Fingerprint) (*incident.Incident, error) {
	w := &l.wholeReads
	w.mu.Lock()
	if w.next == nil {
		w.next = &sharedRead{done: make(chan struct{})}
	}
	read, i := w.next, len(w.next.lookups)
	read.lookups = append(read.lookups, Lookup{fp, incident.Needs{All: true}})
	w.mu.Unlock()

	if i == 0 {
		w.turn <- struct{}{}
		w.mu.Lock()
		w.next = nil
		w.mu.Unlock()
		read.incidents, read.err = l.Read(context.WithoutCancel(ctx), read.lookups...)
		<-w.turn
		close(read.done)
	}
	if <-read.done; read.err != nil {
		return nil, read.err
	}
	return read.incidents[i], nil
}
