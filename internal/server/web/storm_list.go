package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/alertgate/alertgate/internal/core/incident"
)

// stormRows has one page stand for each storm in a list. The choice depends on the storm
// and the filter alone, so every page of the list agrees on it.
type stormRows struct {
	server *server
	filter incidentFilter
	env    *incident.Env
	storms map[incident.StormID]stormRow
}

type stormRow struct {
	wholeStorm
	// page is nil if the filter admits none of the storm's pages.
	page *incident.Incident
}

// load reads the storms of those records that the filter admits.
func (rows *stormRows) load(ctx context.Context, records []*incident.Incident) error {
	for _, inc := range records {
		if _, known := rows.storms[inc.Width.ID]; known || !inWideStorm(inc) || !rows.filter.admits(inc, rows.env) {
			continue
		}
		storm, err := rows.server.readStorm(ctx, inc, incident.Needs{All: rows.filter.searches()})
		if err != nil {
			return err
		}
		row := stormRow{wholeStorm: storm}
		for _, page := range storm.pages {
			if rows.filter.admits(page, rows.env) && (row.page == nil || comparePages(page, row.page) < 0) {
				row.page = page
			}
		}
		rows.storms[inc.Width.ID] = row
	}
	return nil
}

// comparePages puts first the page that should stand for a storm.
func comparePages(a, b *incident.Incident) int {
	return cmp.Or(
		compareStates(a.State(), b.State()), cmp.Compare(b.Severity(), a.Severity()), cmp.Compare(min(b.Storm.Size, 1), min(a.Storm.Size, 1)),
		a.Since.Compare(b.Since), cmp.Compare(a.Fingerprint, b.Fingerprint),
	)
}

func compareStates(a, b incident.State) int {
	return cmp.Compare(slices.Index(incident.States, a), slices.Index(incident.States, b))
}

// admits needs load to have seen the record.
func (rows *stormRows) admits(inc *incident.Incident) bool {
	if !rows.filter.admits(inc, rows.env) {
		return false
	}
	page := rows.storms[inc.Width.ID].page
	switch {
	case page == nil:
		return true
	case inc.Storm != nil:
		return inc.Fingerprint == page.Fingerprint
	}
	// One that paged on its own never hides behind a row that reads as less urgent.
	return !rows.filter.hideFolded || inc.Severity() > page.Severity() ||
		page.State() != incident.StateOpen && page.State() != incident.StateHeld && compareStates(inc.State(), page.State()) < 0
}

// describe returns nil unless inc stands for a storm.
func (rows *stormRows) describe(inc *incident.Incident) *stormJSON {
	if inc.Storm == nil {
		return nil
	}
	storm := wholeStorm{pages: []*incident.Incident{inc}}
	if inWideStorm(inc) {
		storm = rows.storms[inc.Width.ID].wholeStorm
	}
	return storm.describe()
}
