package ticket

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Page is an opening, an escalation or a reminder that has yet to be delivered.
type Page struct {
	Request
	// ClosesFirst has the retired tickets closed before it, as "reopen" asks.
	ClosesFirst bool
	// UntoldSince is when it, or a page that it replaced, began to wait. A fallback counts from then.
	UntoldSince time.Time
	// Replayed says that it has waited in a journal since then, perhaps with attempts that failed.
	Replayed bool
	// FellBack says that a fallback has been told in its place.
	FellBack bool
	// Gated says that a storm may still take it. It goes out anyway at GateOpens.
	Gated     bool
	GateOpens time.Time
}

// Page returns the worst page that is undelivered, whether a worker has it or not.
func (d *Desk) Page() Page { return d.worse(d.Lease.Page, d.Owed) }

// Owe adds a page, and returns it as it was decided. An opening begins a new ticket under its Key.
func (d *Desk) Owe(p Page, now time.Time) Page {
	if p.Kind == notification.Open {
		d.Key = p.Key
	}
	p.Stamp, p.At, p.Key, p.Since, p.UntoldSince = d.Tick(now), now, d.Key, d.Want.Since, cmp.Or(p.UntoldSince, now)
	d.Budget.Triggers++
	d.Owed = d.worse(d.Owed, p)
	return p
}

// FreshKey returns a key for a page that must wake someone, which one on an open key does not.
func (d *Desk) FreshKey(level routing.Severity) Key {
	for _, key := range [...]Key{{}, {Level: level}} {
		if t := d.Find(ID{Key: key}); !t.MaybeOpen() && !t.IsAbandoned() {
			return key
		}
	}
	if d.Key == (Key{}) {
		return Key{Level: level}
	}
	return Key{}
}

// KeepAnswerApart is for an opening that a person has answered while it waited. It goes under the key of its own
// severity, since a replica that is cut off may have opened the bare key for something worse, which nobody has seen.
func (d *Desk) KeepAnswerApart(now time.Time) {
	p := &d.Owed
	if d.Style.Keyed && p.Kind == notification.Open && p.Key == (Key{}) && p.Severity < routing.Critical && !d.Leased() && now.Sub(p.At) > clockDoubt {
		p.Key = Key{Level: p.Severity}
		d.Key = p.Key
	}
}

// Over reports whether the lane has closed since a request was decided on.
func (d *Desk) Over(r *Request) bool { return r.Stamp < d.Ended.Stamp }

// worse returns the one page that says all that two do.
func (d *Desk) worse(older, newer Page) Page {
	switch {
	case older.Kind == 0, older.Kind == notification.Remind && d.Over(&older.Request):
		return newer
	case newer.Kind == 0:
		return older
	case d.Over(&older.Request) && !d.Over(&newer.Request):
		if older.Severity > newer.Severity {
			return older // the lane has no ticket after it, so the newer page is then owed again
		}
		if newer.Kind == notification.Remind {
			newer.Kind = notification.Open // it must not end with its problem
		}
	case newer.Kind == notification.Remind && older.Kind != notification.Remind:
		return older // it is worded when it is sent
	case older.Kind == notification.Remind:
		newer.NewsSince = older.NewsSince
	default:
		newer.Severity, newer.Previous, newer.NewsSince = max(older.Severity, newer.Severity), older.Previous, older.NewsSince
		newer.Note, newer.ClosesFirst = cmp.Or(newer.Note, older.Note), newer.ClosesFirst || older.ClosesFirst
		if older.Kind == notification.Open {
			newer.Kind, newer.SpreadFrom = notification.Open, older.SpreadFrom
		}
	}
	newer.Gated = newer.Gated && (older.Gated || older.Kind == notification.Remind)
	if !older.FellBack { // or each flap would restart the wait for the fallback
		newer.UntoldSince, newer.Replayed = older.UntoldSince, older.Replayed
	}
	return newer
}

// Notify adds a notice, and returns it.
func (d *Desk) Notify(level routing.Severity, note string, now time.Time) Request {
	r := Request{Kind: notification.Notice, Stamp: d.Tick(now), At: now, Severity: level, Note: note, Since: d.Want.Since}
	d.Notices = append(d.Notices, r)
	return r
}

// SetFellBack records whether a fallback has been told of the pages that are undelivered.
func (d *Desk) SetFellBack(told bool) {
	for _, p := range [...]*Page{&d.Owed, &d.Lease.Page} {
		p.FellBack = told && p.Kind != 0
	}
}
