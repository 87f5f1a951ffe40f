package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/store"
)

// membersPerCall keeps each call to the store short, however many members a poll changes.
const membersPerCall = 500

// Reviewer checks incidents against what the Alertmanagers list. It remembers the
// members of large ones, so as to read only those that the listings may change.
// It is not safe for concurrent use.
type Reviewer struct {
	Ledger  *Ledger
	rosters map[fingerprint.Fingerprint]*members.Roster
}

// review is one pass of a Reviewer.
type review struct {
	*Ledger
	listings []members.Listing
	proceed  func() error
	skipped  error // one incident's trouble does not stop the others
}

// Review writes the incidents in the indexes that the listings change. It calls
// proceed before each write, and stops at its error.
func (r *Reviewer) Review(ctx context.Context, indexes []store.Index, listings []members.Listing, proceed func() error) error {
	pass := &review{Ledger: r.Ledger, listings: listings, proceed: proceed}
	var large []fingerprint.Fingerprint
	for _, index := range indexes {
		err := r.Ledger.Each(ctx, index, func(entries []store.Entry) error {
			left, err := pass.small(ctx, entries)
			large = append(large, left...)
			return err
		})
		if err != nil {
			return err
		}
	}
	slices.Sort(large)
	rosters := map[fingerprint.Fingerprint]*members.Roster{}
	for _, fp := range slices.Compact(large) {
		rosters[fp] = r.rosters[fp]
	}
	r.rosters = rosters
	for _, fp := range slices.Sorted(maps.Keys(rosters)) {
		known := rosters[fp] != nil
		if !known {
			rosters[fp] = &members.Roster{}
		}
		if err := pass.large(ctx, fp, rosters[fp], known); err != nil {
			return err
		}
	}
	return pass.skipped
}

// small reviews those of the entries that are not large, and returns the others.
func (r *review) small(ctx context.Context, entries []store.Entry) (large []fingerprint.Fingerprint, err error) {
	headers, err := r.ReadEntries(ctx, entries, incident.Needs{})
	if err != nil {
		return nil, err
	}
	var lookups []Lookup
	for _, inc := range headers {
		switch {
		case inc.Firing() == 0: // a poll changes only what fires
		case inc.Large():
			large = append(large, inc.Fingerprint)
		default:
			lookups = append(lookups, Lookup{inc.Fingerprint, inc.Whole()})
		}
	}
	incidents, err := r.Read(ctx, lookups...)
	if err != nil {
		return nil, err
	}
	var ops []Op
	for _, inc := range incidents {
		if event := inc.PollChanges(r.listings, r.Env(), r.Now()); len(event.Members) > 0 {
			ops = append(ops, Op{Fingerprint: inc.Fingerprint, Event: event})
		}
	}
	return large, r.write(ctx, ops...)
}

func (r *review) write(ctx context.Context, ops ...Op) error {
	if err := r.proceed(); err != nil {
		return err
	}
	_, failed := r.Apply(ctx, ops...)
	if concernsOneIncident(failed) {
		r.skipped, failed = cmp.Or(r.skipped, failed), nil
	}
	return failed
}

// large reads the members that the roster points to, and all only if it then
// differs from what the header says.
func (r *review) large(ctx context.Context, fp fingerprint.Fingerprint, roster *members.Roster, known bool) error {
	var inc *incident.Incident
	var changed []members.ID
	read := func(needs incident.Needs) error {
		incidents, err := r.Read(ctx, Lookup{fp, needs})
		if err != nil {
			return err
		}
		inc = incidents[0]
		roster.Note(&inc.Set, needs.Members, needs.All)
		changed = append(changed, inc.PollChanges(r.listings, r.Env(), r.Now()).Members...)
		return nil
	}
	readEach := func(ids []members.ID) (err error) {
		for chunk := range slices.Chunk(ids, membersPerCall) {
			if err = read(incident.Needs{Members: chunk}); err != nil {
				break
			}
		}
		return err
	}

	err := read(incident.Needs{})
	if err == nil && known {
		err = readEach(roster.Affected(&inc.Set, r.listings, r.Env().ForMembers(r.Now())))
	}
	if err == nil && known && !roster.Matches(&inc.Set) {
		err = readEach(roster.Missing(&inc.Set, r.listings))
	}
	if err == nil && !roster.Matches(&inc.Set) {
		err = read(inc.Whole())
	}
	if err != nil {
		return err
	}
	slices.Sort(changed)
	for chunk := range slices.Chunk(slices.Compact(changed), membersPerCall) {
		if err := r.write(ctx, Op{Fingerprint: fp, Event: incident.Polled{Listings: r.listings, Members: chunk}}); err != nil {
			return err
		}
	}
	return nil
}
