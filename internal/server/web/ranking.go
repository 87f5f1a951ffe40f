package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
)

// rank orders a list, the highest first.
type rank int

// position is the place of a record in a ranked list.
type position struct {
	rank  rank
	entry store.Entry
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(other.rank, p.rank), cmp.Compare(other.entry.Score, p.entry.Score), strings.Compare(other.entry.Key, p.entry.Key))
}

// A ranked cursor is this prefix, a position, and the plain cursor of the records being ranked.
const rankedPrefix = "r"

func (p position) cursor(after *store.Entry) string {
	text := fmt.Sprintf("%s%d~%s~", rankedPrefix, p.rank, cursorOf(p.entry))
	if after != nil {
		text += cursorOf(*after)
	}
	return text
}

func parsePosition(text string) (p *position, rest string, ok bool) {
	parts := strings.SplitN(text, "~", 3)
	if len(parts) != 3 {
		return nil, "", false
	}
	n, err := strconv.Atoi(parts[0])
	entry, ok := parseEntry(parts[1])
	return &position{rank(n), *entry}, parts[2], ok && err == nil
}

// searchRanked ranks maxScanned records at a time, since no index has this order.
// Older ones follow once those have all been shown.
func (s *server) searchRanked(ctx context.Context, list listing, p page) (found []*incident.Incident, next string, refused *refusal) {
	type candidate struct {
		position
		record *incident.Incident
	}
	var best []candidate
	for scanned, after := 0, p.after; scanned < maxScanned; scanned += scanChunk {
		entries, records, refused := s.readChunk(ctx, list, after, scanChunk)
		if refused != nil {
			return nil, "", refused
		}
		for i, record := range records {
			if at := (position{list.rank(record), entries[i]}); (p.shown == nil || p.shown.compare(at) < 0) && list.admits(record) {
				best = append(best, candidate{at, record})
			}
		}
		slices.SortFunc(best, func(a, b candidate) int { return a.compare(b.position) })
		best = best[:min(len(best), p.limit+1)]
		if len(entries) < scanChunk {
			next = ""
			break
		}
		after = &entries[len(entries)-1]
		next = cursorOf(*after)
	}
	if len(best) > p.limit {
		best = best[:p.limit]
		next = best[p.limit-1].cursor(p.after)
	}
	for _, c := range best {
		found = append(found, c.record)
	}
	return found, next, nil
}
