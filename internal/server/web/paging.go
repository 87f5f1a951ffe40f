package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000

	// maxScanned bounds the work of one filtered request. A page may therefore
	// be short, or empty, and still have a next one.
	maxScanned = 20_000
	scanChunk  = 1000
)

// page is a request for part of a list. A cursor names a position, not an
// offset, so entries that come and go cause no skips.
type page struct {
	limit int
	after *store.Entry
	// shown is the last record that a ranked list gave of those that follow after.
	shown *position
}

func parsePage(query url.Values) (page, error) {
	p := page{limit: defaultPageSize}
	if text := query.Get("limit"); text != "" {
		var err error
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > maxPageSize {
			return p, fmt.Errorf("limit: want a number from 1 to %d", maxPageSize)
		}
	}
	cursor, ok := query.Get("cursor"), true
	if ranked, found := strings.CutPrefix(cursor, rankedPrefix); found {
		p.shown, cursor, ok = parsePosition(ranked)
	}
	if ok && cursor != "" {
		p.after, ok = parseEntry(cursor)
	}
	if !ok {
		return p, errors.New("cursor: want the value of next from the page before")
	}
	return p, nil
}

func parseEntry(cursor string) (*store.Entry, bool) {
	digits, key, found := strings.Cut(cursor, "_")
	score, err := strconv.ParseUint(digits, 10, 53)
	return &store.Entry{Key: key, Score: store.Score(score)}, found && err == nil
}

func cursorOf(last store.Entry) string { return fmt.Sprintf("%d_%s", last.Score, last.Key) }

// listing is a list of records, the newest first.
type listing struct {
	indexes []store.Index
	needs   incident.Needs
	admits  func(*incident.Incident) bool
	// prepare, if not nil, sees records before admits does.
	prepare func(context.Context, []*incident.Incident) error
	// rank, if not nil, goes before age in the order.
	rank func(*incident.Incident) rank
}

// listSize is the size of a whole list, if that was asked for.
type listSize struct {
	Total *int `json:"total,omitempty"`
	// Partial says that the count stopped at maxScanned records.
	Partial bool `json:"total_is_partial,omitzero"`
}

// results are a page, with the cursor of the next.
type results struct {
	records []*incident.Incident
	next    string
	listSize
}

// search returns the page that a request asks for.
func (s *server) search(r *http.Request, list listing) (found results, refused *refusal) {
	p, badPage := parsePage(r.URL.Query())
	counts, badSwitch := parseSwitch(r.URL.Query(), "count", false)
	if err := cmp.Or(badPage, badSwitch); err != nil {
		return found, &refusal{http.StatusBadRequest, err.Error()}
	}
	read := s.searchNewest
	if list.rank != nil {
		read = s.searchRanked
	}
	found.records, found.next, refused = read(r.Context(), list, p)
	switch {
	case refused != nil || !counts:
	case found.next == "" && p.after == nil && p.shown == nil: // this page is the whole list
		found.Total = new(len(found.records))
	default:
		found.listSize, refused = s.count(r.Context(), list)
	}
	return found, refused
}

func (s *server) count(ctx context.Context, list listing) (listSize, *refusal) {
	var total int
	var after *store.Entry
	for scanned := 0; scanned < maxScanned; scanned += scanChunk {
		entries, records, refused := s.readChunk(ctx, list, after, scanChunk)
		total += len(slices.DeleteFunc(records, func(inc *incident.Incident) bool { return !list.admits(inc) }))
		if len(entries) < scanChunk {
			return listSize{Total: &total}, refused
		}
		after = &entries[len(entries)-1]
	}
	return listSize{&total, true}, nil
}

func (s *server) searchNewest(ctx context.Context, list listing, p page) (found []*incident.Incident, next string, refused *refusal) {
	// One more than a page tells whether there is a next one.
	for scanned, chunk := 0, p.limit+1; scanned < maxScanned; scanned, chunk = scanned+chunk, scanChunk {
		entries, records, refused := s.readChunk(ctx, list, p.after, chunk)
		if refused != nil {
			return nil, "", refused
		}
		for i, record := range records {
			if len(found) == p.limit {
				return found, cursorOf(*p.after), nil
			}
			if p.after = &entries[i]; list.admits(record) {
				found = append(found, record)
			}
		}
		if len(entries) < chunk {
			return found, "", nil
		}
	}
	return found, cursorOf(*p.after), nil
}

func (s *server) readChunk(ctx context.Context, list listing, after *store.Entry, size int) ([]store.Entry, []*incident.Incident, *refusal) {
	entries, err := s.Engine.View.Newest(ctx, list.indexes, after, size)
	var records []*incident.Incident
	if err == nil {
		records, err = s.Engine.View.ReadEntries(ctx, entries, list.needs)
	}
	if err == nil && list.prepare != nil {
		err = list.prepare(ctx, records)
	}
	if err != nil {
		return nil, nil, &refusal{http.StatusServiceUnavailable, err.Error()}
	}
	return entries, records, nil
}
