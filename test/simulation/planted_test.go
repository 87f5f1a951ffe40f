package simulation

import (
	"slices"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// bug is planted in the store or in the driver, to show that the checks bite.
type bug string

const (
	noBug                  bug = ""
	cooldownWithoutItem    bug = "a cooldown is committed without its outbox item"
	recordedBeforeSending  bug = "a delivery is recorded before it is sent"
	journalNotSynced       bug = "the journal does not survive a crash"
	timersLost             bug = "timers are not stored"
	sentTwice              bug = "a request is sent twice"
	neverDeleted           bug = "retention deletes nothing"
	journalDeliversNothing bug = "the journal delivers nothing"
	oldestFirst            bug = "a live page waits behind those that have cleared"
	firstPagesKept         bug = "a replica keeps the first unsent pages, not the most urgent"
	damageIsAnOutage       bug = "a damaged record is taken for an outage"
	closingWaitsForCalm    bug = "closing waits for as long as a link flaps"
	stormNeverSent         bug = "a storm's notification is never sent"
	newsNeverSent          bug = "no reminder names a new member"
	heartbeatsUnwatched    bug = "only the replica that hears a beat resolve knows of it"
	oneKey                 bug = "a lane pages again under its acknowledged key"
)

var symptoms = map[bug]findingKind{
	cooldownWithoutItem:    unpaged,
	recordedBeforeSending:  silence,
	journalNotSynced:       leftOpen,
	timersLost:             leftOpen,
	sentTwice:              repeated,
	neverDeleted:           residue,
	journalDeliversNothing: silence,
	oldestFirst:            silence,
	firstPagesKept:         silence,
	damageIsAnOutage:       closedLate,
	closingWaitsForCalm:    closedLate,
	stormNeverSent:         silence,
	newsNeverSent:          unnamed,
	heartbeatsUnwatched:    closedUnheard,
	oneKey:                 spreadHidden,
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for planted, want := range symptoms {
		t.Run(string(planted), func(t *testing.T) {
			t.Parallel()
			for _, seed := range seedsFrom(0, defaultSeeds) {
				if !planted.mayShowIn(seed) {
					continue
				}
				shows := func(b bug) bool {
					return slices.ContainsFunc(simulate(seed, b, false).broken(), func(f finding) bool { return f.kind == want })
				}
				if shows(planted) && !shows(noBug) {
					t.Logf("seed %d: %s", seed, want)
					return
				}
			}
			t.Errorf("no default seed reported %q", want)
		})
	}
}

// mayShowIn saves playing the seeds that lack the faults which a bug needs.
func (b bug) mayShowIn(seed uint64) bool {
	if symptoms[b] == closedLate && seed >= firstQuietSeed {
		return false // those runs do not time the closing
	}
	switch faults := newWorld(seed).faults; b {
	case stormNeverSent, newsNeverSent, heartbeatsUnwatched:
		return seed >= firstQuietSeed
	case oneKey:
		return seed >= firstPeopleSeed
	case journalNotSynced:
		return faults.has(crash) && faults.has(outage)
	case recordedBeforeSending:
		return faults.has(providerError)
	case journalDeliversNothing:
		return faults.has(outage)
	case oldestFirst:
		return faults.has(backlog)
	case firstPagesKept:
		return faults.has(crowdedOutage)
	case damageIsAnOutage:
		return faults.has(damage) && !faults.storeAway()
	case closingWaitsForCalm:
		return faults.has(flappingLink)
	default:
		return faults == 0
	}
}

func (b bug) tamper(writes []store.Write) []store.Write {
	if b == noBug {
		return writes
	}
	writes = slices.Clone(writes)
	for i := range writes {
		write := &writes[i]
		stayOutOf := func(prefix string) {
			write.Enter = slices.DeleteFunc(slices.Clone(write.Enter), func(p store.Placement) bool { return strings.HasPrefix(string(p.Index), prefix) })
		}
		switch b {
		case cooldownWithoutItem:
			if inc, err := incident.Decode(fingerprint.Fingerprint(write.Key), write.Head); err == nil {
				for i := range inc.Lanes {
					inc.Lanes[i].Outbox.Items = nil
				}
				write.Head = inc.Header()
				stayOutOf("outbox/")
				stayOutOf("backlog/")
			}
		case oldestFirst:
			write.Enter = slices.Clone(write.Enter)
			for i, p := range write.Enter {
				write.Enter[i].Score = ledger.ScoreOf(ledger.TimeOf(p.Score)) // without its urgency
			}
		case timersLost:
			stayOutOf("timers")
		case neverDeleted:
			if write.Delete {
				write.Delete, write.Head = false, []byte("deleted")
			}
		default:
		}
	}
	return writes
}
