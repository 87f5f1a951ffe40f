package outage

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// refresh reads all that is active the first time, and then what has changed. Only one goroutine calls it.
func (c *copies) refresh(ctx context.Context) (err error) {
	began, last := c.view.Now(), c.refreshedAt
	switch {
	case last.IsZero():
		err = c.readActive(ctx)
	case began.Sub(last) < refreshInterval:
		return nil
	case c.shared:
		query := store.Query{Index: ledger.Changed, Min: ledger.ScoreOf(last.Add(-refreshOverlap)), Max: store.MaxScore, Limit: refreshBatch}
		err = store.Walk(ctx, c.view.Store, query, func(entries []store.Entry) error { return c.readEntries(ctx, c.unread(entries)) })
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshedAt, c.displaced = began, [2]map[fingerprint.Fingerprint]*recordCopy{{}, c.displaced[0]}
	horizon := ledger.ScoreOf(began.Add(-refreshOverlap))
	maps.DeleteFunc(c.read, func(_ fingerprint.Fingerprint, score store.Score) bool { return score < horizon })
	return nil
}

var errEnough = errors.New("enough has been read")

// readActive reads the newest first, and of each index no more than there is room for.
func (c *copies) readActive(ctx context.Context) error {
	waiting, err := c.view.Waiting(ctx)
	if err != nil {
		return err
	}
	indexes := []store.Index{ledger.InState(incident.StateHeld), ledger.InState(incident.StateOpen), ledger.InState(incident.StateRecovering)}
	for _, destination := range waiting {
		indexes = append(indexes, ledger.Backlog(destination))
	}
	const usualCopyBytes = 1 << 10
	for _, index := range indexes {
		left := maxClassBytes / usualCopyBytes
		err := store.Walk(ctx, c.view.Store, store.Query{Index: index, Max: store.MaxScore, Limit: refreshBatch, Descending: true}, func(entries []store.Entry) error {
			left -= len(entries)
			if left < 0 {
				return errEnough
			}
			return c.readEntries(ctx, entries)
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

func (c *copies) unread(entries []store.Entry) (unread []store.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		if c.read[fingerprint.Fingerprint(e.Key)] != e.Score {
			unread = append(unread, e)
		}
	}
	return unread
}

// readEntries reads the headers first, which tell what members a copy needs.
func (c *copies) readEntries(ctx context.Context, entries []store.Entry) error {
	headers, err := c.view.ReadEntries(ctx, entries, incident.Needs{})
	if err != nil || len(headers) == 0 {
		return err
	}
	reads, began := make([]store.Read, len(headers)), c.view.Now()
	for i, inc := range headers {
		reads[i].Key = string(inc.Fingerprint)
		if inc.WorthCopying() {
			reads[i] = ledger.Lookup{Fingerprint: inc.Fingerprint, Needs: inc.CopyNeeds()}.Read()
		}
	}
	records, err := c.view.Store.Load(ctx, reads)
	for i, record := range records {
		inc, _ := c.view.Decode(headers[i].Fingerprint, store.Record{Version: record.Version, Head: record.Head, Damaged: record.Damaged})
		c.replace(inc, record, reads[i].AllParts, !inc.ChangedAt.Equal(headers[i].ChangedAt), began)
	}
	return err
}

// replace leaves a copy alone that this replica has written since the record was asked for.
func (c *copies) replace(inc *incident.Incident, record store.Record, whole, changedMeanwhile bool, askedAt time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byKey[inc.Fingerprint]; old != nil && old.seenAt.After(askedAt) {
		return
	}
	r := c.take(inc, record, inc.ChangedAt)
	if whole {
		r.parts, r.bytes = nil, len(r.head)
		r.update(inc, record, nil)
	}
	r.partial = changedMeanwhile
	c.keep(inc, r)
}
