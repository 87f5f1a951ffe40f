package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	maxPagesShown      = 10 // for each destination
	maxRulesInHeadline = 3
)

// wholeStorm is the records of one storm.
type wholeStorm struct {
	pages []*incident.Incident
	// alone are the incidents that paged on their own, before it was on or since.
	alone []*incident.Incident
}

// inWideStorm is false for a storm page that has no Width, which is a storm of its own.
func inWideStorm(inc *incident.Incident) bool { return inc.Width.ID != "" }

// readStorm returns the storm that a record is in. needs goes for its pages.
func (s *server) readStorm(ctx context.Context, inc *incident.Incident, needs incident.Needs) (storm wholeStorm, err error) {
	records := []*incident.Incident{inc}
	if inWideStorm(inc) {
		err = store.Walk(ctx, s.Engine.View.Store, ledger.FindStorm(inc.Width.ID), func(entries []store.Entry) error {
			read, err := s.Engine.View.ReadEntries(ctx, entries, incident.Needs{})
			records = append(records, slices.DeleteFunc(read, func(other *incident.Incident) bool {
				return other.Fingerprint == inc.Fingerprint || other.Width.ID != inc.Width.ID
			})...)
			return err
		})
		if err != nil {
			return storm, err
		}
	}
	first, lastAt := map[fingerprint.Fingerprint]bool{}, time.Time{}
	for _, record := range records {
		if record.Storm == nil {
			storm.alone = append(storm.alone, record)
			continue
		}
		storm.pages, lastAt = append(storm.pages, record), when.Latest(lastAt, record.Width.At)
		for _, fp := range record.Storm.First {
			first[fp] = true
		}
	}
	for _, record := range storm.alone {
		delete(first, record.Fingerprint)
	}
	early, err := s.readEach(ctx, slices.Collect(maps.Keys(first)), incident.Needs{})
	if err != nil {
		return storm, err
	}
	// One that has begun again since is another problem.
	storm.alone = append(storm.alone, slices.DeleteFunc(early, func(inc *incident.Incident) bool { return inc.FirstSeen.IsZero() || inc.Since.After(lastAt) })...)
	if needs.All {
		storm.pages, err = s.readEach(ctx, fingerprintsOf(storm.pages), needs)
		storm.pages = slices.DeleteFunc(storm.pages, func(page *incident.Incident) bool { return page.Storm == nil })
	}
	slices.SortFunc(storm.pages, comparePages)
	slices.SortFunc(storm.alone, func(a, b *incident.Incident) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	return storm, err
}

func (s *server) readEach(ctx context.Context, fps []fingerprint.Fingerprint, needs incident.Needs) ([]*incident.Incident, error) {
	lookups := make([]ledger.Lookup, len(fps))
	for i, fp := range fps {
		lookups[i] = ledger.Lookup{Fingerprint: fp, Needs: needs}
	}
	return s.Engine.View.Read(ctx, lookups...)
}

func fingerprintsOf(records []*incident.Incident) (fps []fingerprint.Fingerprint) {
	for _, record := range records {
		fps = append(fps, record.Fingerprint)
	}
	return fps
}

type stormJSON struct {
	Headline     string                 `json:"headline"`
	Since        time.Time              `json:"since"`
	Incidents    int                    `json:"incidents"`
	Causes       []causeJSON            `json:"causes,omitzero"`
	Destinations []stormDestinationJSON `json:"destinations"`
	*stormCensus
}

type causeJSON struct {
	Fingerprint  fingerprint.Fingerprint `json:"fingerprint"`
	Rule         string                  `json:"rule"`
	Destinations []string                `json:"destinations,omitempty"`
}

type stormDestinationJSON struct {
	Destination string         `json:"destination"`
	State       incident.State `json:"state"`
	Firing      int            `json:"firing"`
	// Answered says that every page there which has not closed is acknowledged or snoozed.
	Answered bool `json:"answered,omitzero"`
	// Trouble is the delivery of a page there that has not closed, and that may have reached nobody.
	Trouble   delivery        `json:"trouble,omitzero"`
	Pages     []stormPageJSON `json:"pages"`
	MorePages int             `json:"more_pages,omitzero"`
}

// stormPageJSON is a storm page or, if it has a Rule, an incident that paged on its own.
type stormPageJSON struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Rule        string                  `json:"rule,omitzero"`
	Incidents   int                     `json:"incidents"`
	Firing      int                     `json:"firing"`
	State       incident.State          `json:"state"`
	Delivery    delivery                `json:"delivery,omitzero"`
	Answered    bool                    `json:"answered,omitzero"`
}

// describe needs the headers alone.
func (storm wholeStorm) describe() *stormJSON {
	whole, at := &stormJSON{Destinations: []stormDestinationJSON{}}, map[string][]stormPageJSON{}
	var rules []string
	for _, inc := range slices.Concat(storm.pages, storm.alone) {
		whole.Incidents, whole.Since = max(whole.Incidents, inc.Width.Incidents), when.Earliest(whole.Since, inc.Since)
		page, lanes := stormPageJSON{Fingerprint: inc.Fingerprint, Incidents: 1}, inc.Lanes
		if inc.Storm == nil {
			labels, _ := inc.FirstAlert()
			page.Rule = cmp.Or(hygiene.RuleOf(labels), string(inc.Fingerprint))
			rules = append(rules, page.Rule)
		} else {
			page.Incidents, lanes = inc.Storm.Size, lanes[:min(len(lanes), inc.Storm.Size, 1)] // an empty page is never sent
			rules = append(rules, inc.Storm.Rules()...)
			whole.addCause(inc.Storm.Cause)
		}
		for _, lane := range lanes {
			if lane.Folded() {
				continue
			}
			page.State, page.Delivery, page.Answered = lane.State(), "", lane.Acknowledged.Active()
			page.Firing = min(inc.WantOf(lane.Destination).ActiveMembers, page.Incidents)
			if lane.Open() || inc.Storm != nil && page.State == incident.StateHeld {
				page.Delivery = deliveryOf(inc, lane)
			}
			at[lane.Destination] = append(at[lane.Destination], page)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(at)) {
		d, incidents := describeDestination(name, at[name])
		whole.Destinations, whole.Incidents = append(whole.Destinations, d), max(whole.Incidents, incidents)
	}
	whole.word(rules)
	return whole
}

func (whole *stormJSON) addCause(cause incident.Cause) {
	if cause.Fingerprint != "" && !slices.ContainsFunc(whole.Causes, func(c causeJSON) bool { return c.Fingerprint == cause.Fingerprint }) {
		whole.Causes = append(whole.Causes, causeJSON{cause.Fingerprint, cause.Rule, cause.Destinations})
	}
}

func describeDestination(name string, pages []stormPageJSON) (d stormDestinationJSON, incidents int) {
	slices.SortStableFunc(pages, func(a, b stormPageJSON) int { return compareStates(a.State, b.State) })
	d = stormDestinationJSON{Destination: name, State: pages[0].State, Answered: pages[0].Answered, Pages: pages[:min(len(pages), maxPagesShown)]}
	d.MorePages = len(pages) - len(d.Pages)
	for _, page := range pages {
		d.Firing, d.Answered = d.Firing+page.Firing, d.Answered && (page.Answered || page.State == incident.StateClosed)
		if page.Rule == "" {
			incidents = max(incidents, page.Incidents)
		}
		if page.Delivery != "" && page.Delivery != delivered && (d.Trouble == "" || d.Trouble == gathering || d.Trouble == queued) {
			d.Trouble = page.Delivery
		}
	}
	return d, incidents
}

// word sets the headline. The headers may not name every rule, so it does not count them.
func (whole *stormJSON) word(rules []string) {
	whole.Headline = message.Plural(whole.Incidents, "incident") + " in one storm"
	if n := len(whole.Destinations); n > 1 {
		whole.Headline += fmt.Sprintf(" at %d destinations", n)
	}
	slices.Sort(rules)
	if rules = slices.Compact(rules); len(rules) > 0 {
		whole.Headline += ", with " + strings.Join(rules[:min(len(rules), maxRulesInHeadline)], ", ")
	}
	if len(rules) > maxRulesInHeadline {
		whole.Headline += " and others"
	}
	if len(whole.Causes) == 1 {
		whole.Headline = "Probably " + whole.Causes[0].Rule + ": " + whole.Headline
	}
}
