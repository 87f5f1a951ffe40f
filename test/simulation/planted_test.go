package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/routing"
)

// bug is planted in the store, the journal or the driver, to show that the judge bites.
type bug string

const (
	noBug                 bug = ""
	neverQueued           bug = "a page is committed, and put in no queue"
	recordedBeforeSending bug = "a delivery is recorded before it is sent"
	journalNotSynced      bug = "the journal does not survive a crash"
	timersLost            bug = "timers are not stored"
	sentTwice             bug = "a request is sent twice"
	neverDeleted          bug = "retention deletes nothing"
	outageDeliversNothing bug = "nothing is delivered without the store"
	oldestFirst           bug = "a live page waits behind those that have cleared"
	stormNeverSent        bug = "a storm's notification is never sent"
	stormTakesAll         bug = "a page for a new rule in a storm wakes nobody"
	newsNeverSent         bug = "no reminder names a new member"
	beatsNotShared        bug = "a beat's resolve is not stored"
	deathNeverSent        bug = "HeartbeatMissing is never sent"
	oneKey                bug = "a lane pages again under the key that is open"
	fallbackNeverSent     bug = "the fallback is never told"
	closesWrongKey        bug = "closing an old key closes the new one too"
	mergeLosesReceipt     bug = "a merge drops a message's receipt"
	mergeLosesCritical    bug = "a merge drops an announcement as critical"
	replaySkipsResolves   bug = "a replay skips the resolves"
	answersForAll         bug = "an answer at one pager covers every destination"
)

// plantings says what each bug must be found as, and in which runs to look.
var plantings = []struct {
	bug     bug
	symptom findingKind
	shows   func(setup) bool
}{
	{neverQueued, neverPaged, faultless},
	{timersLost, leftOpen, faultless},
	{sentTwice, duplicate, faultless},
	{neverDeleted, residue, faultless},
	{oneKey, riseUnheard, func(s setup) bool { return faultless(s) && s.escalation == "wake" }},
	{oneKey, answerRanOut, func(s setup) bool { return faultless(s) && s.people }},
	{oneKey, spreadHidden, func(s setup) bool { return faultless(s) && s.quiet }},
	{closesWrongKey, closedEarly, func(s setup) bool { return faultless(s) && s.escalation == "wake" }},
	{answersForAll, answeredBlind, func(s setup) bool { return faultless(s) && s.polled && s.twoTeams }},
	{stormNeverSent, neverPaged, func(s setup) bool { return faultless(s) && s.quiet }},
	{stormTakesAll, neverPaged, func(s setup) bool { return faultless(s) && s.quiet }},
	{newsNeverSent, unnamed, func(s setup) bool { return faultless(s) && s.quiet }},
	{deathNeverSent, beatUnheard, func(s setup) bool { return s.heartbeat }},
	{beatsNotShared, closedUnheard, func(s setup) bool { return s.heartbeat }},
	{fallbackNeverSent, noFallback, func(s setup) bool { return s.fallback && s.faults.has(providerDown) }},
	{recordedBeforeSending, neverPaged, func(s setup) bool { return s.faults.has(providerDown, providerFlaky) }},
	{journalNotSynced, leftOpen, func(s setup) bool { return s.faults.has(crash) && s.faults.has(outage) }},
	{outageDeliversNothing, pagedLate, func(s setup) bool { return s.faults.has(outage) }},
	{oldestFirst, pagedLate, func(s setup) bool { return s.faults.has(backlog) }},
	{mergeLosesReceipt, leftOpen, func(s setup) bool { return s.faults == setOf(outage) }},
	{mergeLosesCritical, leftOpen, func(s setup) bool { return s.faults == setOf(outage) }},
	{replaySkipsResolves, closedLate, func(s setup) bool { return s.faults == setOf(outage) }},
}

func faultless(s setup) bool { return s.faults == 0 }

func TestPlantedBugsAreCaught(t *testing.T) {
	const tries = 100
	for _, planted := range plantings {
		t.Run(string(planted.bug)+"/"+string(planted.symptom), func(t *testing.T) {
			t.Parallel()
			for seed, tried := uint64(0), 0; tried < tries && seed < 10_000; seed++ {
				if !planted.shows(newWorld(seed).setup) {
					continue
				}
				tried++
				shows := func(b bug) bool {
					return slices.ContainsFunc(simulate(seed, b, false).broken(), func(f finding) bool { return f.kind == planted.symptom })
				}
				if shows(planted.bug) && !shows(noBug) {
					t.Logf("seed %d", seed)
					return
				}
			}
			t.Errorf("none of %d seeds found it", tries)
		})
	}
}

// swallows plants the bugs that are in what is sent. It may change the notification.
func (b bug) swallows(n *notification.Notification, d *provider) bool {
	replaced := d.isPager() && n.Kind == notification.Close && n.Ending == notification.Escalated
	switch b {
	case stormNeverSent:
		return n.StormSize > 0
	case stormTakesAll:
		if i := slices.IndexFunc(d.pages, func(pg *page) bool { return pg.problem == nil && pg.isOpen() }); i >= 0 && d.isPager() && n.StormSize > 0 {
			n.Key = d.pages[i].key
		}
	case deathNeverSent:
		return len(n.Alerts) > 0 && n.Alerts[0].Labels["alertname"] == "HeartbeatMissing"
	case newsNeverSent:
		return n.Kind == notification.Remind
	case fallbackNeverSent:
		return d.name == spare
	case oneKey:
		if d.isPager() {
			n.Key = string(n.Fingerprint)
		}
		return replaced
	case closesWrongKey:
		for _, pg := range d.pages {
			if replaced && pg.fingerprint == n.Fingerprint && pg.isOpen() {
				pg.close(*n)
			}
		}
	default:
	}
	return false
}

func (b bug) misplace(a incident.Action) incident.Action {
	if b == answersForAll {
		a.From, a.OpenedAt = "", time.Time{}
	}
	return a
}

func (b bug) misreads() bool {
	return b == mergeLosesReceipt || b == mergeLosesCritical || b == replaySkipsResolves
}

// misread plants the bugs of the merge and the replay, by taking out of the pending facts what those would overlook.
func (b bug) misread(j *journal.Journal) {
	if !b.misreads() {
		return
	}
	for _, key := range j.Keys() {
		pending := j.Pending(key)
		j.Forget(pending)
		for i := range pending.Facts.Tickets {
			if t := &pending.Facts.Tickets[i]; b == mergeLosesReceipt {
				t.Receipt = ticket.Receipt{}
			} else if b == mergeLosesCritical {
				t.Announced[routing.Critical-1] = 0
			}
		}
		pending.Facts.Notes = slices.DeleteFunc(pending.Facts.Notes, func(n fact.Note) bool { return b == replaySkipsResolves && n.Kind == fact.Ended })
		j.AddPending(key, pending.Facts)
	}
}
