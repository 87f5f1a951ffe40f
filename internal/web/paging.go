package web

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/alertgate/alertgate/internal/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// page is a request for part of a list. A cursor names a position, not an
// offset, so entries that come and go cause no skips.
type page struct {
	limit int
	after *store.Entry
}

func parsePage(query url.Values) (page, error) {
	p := page{limit: defaultPageSize}
	if text := query.Get("limit"); text != "" {
		var err error
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > maxPageSize {
			return p, fmt.Errorf("limit: want a number from 1 to %d", maxPageSize)
		}
	}
	if cursor := query.Get("cursor"); cursor != "" {
		digits, key, found := strings.Cut(cursor, "_")
		score, err := strconv.ParseUint(digits, 10, 53)
		if !found || err != nil {
			return p, errors.New("cursor: want the value of next from the page before")
		}
		p.after = &store.Entry{Key: key, Score: store.Score(score)}
	}
	return p, nil
}

func cursorOf(last store.Entry) string { return fmt.Sprintf("%d_%s", last.Score, last.Key) }
