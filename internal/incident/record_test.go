package incident

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// at gives each field a time of its own, so that swapping two changes the bytes.
func at(n int) time.Time { return time.UnixMilli(1_780_000_000_000 + int64(n)).UTC() }

// positionalSample has every field of format 1 set. Neighbouring flags differ in
// the first element of a list, and are the other way round in the second.
func positionalSample() *Incident {
	policy := routing.Policy{
		Cooldown: time.Hour, MaxHold: 2 * time.Hour, ResolveAfter: 3 * time.Hour, RemindEvery: 4 * time.Hour, StaleAfter: 5 * time.Hour,
		Escalation: routing.Reopen,
	}
	item := func(n int) Item {
		return Item{
			Kind: notification.Close, Severity: routing.Critical, Previous: routing.Warning, Ending: notification.Escalated, sequence: 6, key: 1, Note: "note", receipt: "stray",
			At: at(30), since: at(31), newsSince: at(32), untoldSince: at(33),
			ForOrder: n == 0, tried: n == 1, fellBack: n == 2, leftover: n == 3,
		}
	}
	lane := func(n int) Lane {
		l := Lane{
			Destination: fmt.Sprint("pager", n), Fallback: "chat", Policy: policy, Severity: routing.Critical, key: 3,
			OpenedAt: at(10), ClosedAt: at(12), assumed: n == 2, standIn: n == 3,
			Cooldown: Cooldown{Since: at(11), Until: at(13), level: routing.Warning},
			Hold:     Hold{Until: at(14), since: at(16), lapsedAt: at(17)},
			Recovery: Recovery{ClearSince: at(15), lowSince: at(18), ending: notification.Resolved},
			reminder: reminder{news: n == 0, reassertAt: at(19), triggers: 7},
			sent:     sent{announced: n == 1, announcedAt: at(22), receipt: "receipt", recorded: [2]Owner{9, 10}, postedBy: 11},
			address:  address{place: "place", former: "former", settledAt: at(21), feed: n == 4},
			Outbox: Outbox{
				lease:   lease{owner: 8, until: at(20)},
				Trouble: Trouble{Since: at(23), RetryAt: at(24), Attempts: 12, refusals: 13, Error: "error"},
			},
		}
		if n == 0 {
			l.Outbox.Items = []Item{item(0), item(1), item(2), item(3)}
			l.sent.order = []keyOrder{{key: 2, open: true, lastAt: at(25), oppositeAt: at(26), resendAt: at(27)}}
		}
		return l
	}
	alert := func(n int) memberAlert {
		return memberAlert{
			alertKey: alertKey{severityValue: fmt.Sprint("sev", n)}, level: routing.Error, route: 14, annotationsHash: 15, listedBy: 16,
			startsAt: at(40), heardAt: at(41), endsAt: at(42), clearedAt: at(43), unconfirmed: n == 0, muted: n == 1,
		}
	}
	entry := func(n int) TimelineEntry {
		return TimelineEntry{cause: causeHeld, number: n, Count: 17, Severity: routing.Warning, At: at(50), Last: at(51), Until: at(52), Destination: "pager", Detail: "detail"}
	}

	inc := &Incident{
		FirstSeen: at(1), Since: at(2), HeardAt: at(3), EndedAt: at(4), WakeAt: at(5), latestStart: at(6),
		peak: routing.Error, sequence: 18,
		memberSet: memberSet{
			sweepAt: at(7), stored: 19, expected: 20,
			routes:   []route{{id: 14, targets: []target{{Target: routing.Target{Destination: "pager", Policy: policy}, keptFrom: routing.Info}}}},
			counts:   []memberCount{{countKey: countKey{route: 14, level: routing.Error, firing: true}, count: 21}},
			overflow: []member{{id: 22, counted: countKey{route: 14, level: routing.Info, inactive: true}, newsAt: at(44), alerts: []memberAlert{alert(0)}}},
		},
		Lanes:    []Lane{lane(0), lane(1), lane(2), lane(3)},
		parked:   []Lane{lane(4)},
		Losses:   []Loss{{At: at(8), Kind: Orphaned, Destination: "pager", Key: "key", Detail: "detail"}},
		timeline: timeline{latest: entry(2), earlier: []TimelineEntry{entry(1)}, unsaved: 1},
		Drop:     hygiene.Drop{Tag: "TAG", Permanent: true, First: at(60), Last: at(61)},
		Reentries: hygiene.Entries{
			Current: hygiene.Window{Start: at(62), Reentries: 23, FlaggedAt: at(63)},
			Flagged: hygiene.Window{Start: at(64), Reentries: 24, FlaggedAt: at(65)},
		},
	}
	kind := &hygiene.Kind{Name: "error", Window: 6 * time.Hour}
	inc.Sighting, _ = inc.Sighting.See(kind, "first", 25, 1, at(66))
	inc.Sighting, _ = inc.Sighting.See(kind, "second", 26, 1, at(67))

	text := func(instance string) detail {
		return detail{
			labels: []pair{{"instance", instance}}, annotations: []pair{{"summary", "full"}},
			generatorURL: "http://generator", externalURL: "http://external", silenceURL: "http://silence",
		}
	}
	inc.describe([]fingerprint.Value{{Name: "rule", Value: "DiskFull"}}, text("a"))
	m := &member{
		id: MemberOf(model.LabelSet{"instance": "b"}, "severity"), counted: countKey{route: 14, level: routing.Error, firing: true},
		newsAt: at(45), alerts: []memberAlert{alert(0), alert(1)}, dirty: true,
	}
	inc.track(m)
	inc.storeDetail(m, text("b"))
	return inc
}

// stored is a record as a store holds it. The header has the empty name.
type stored map[string][]byte

func encode(inc *Incident) stored {
	record := stored{"": inc.Header()}
	maps.Insert(record, inc.Changes)
	return record
}

// rewritten reads a record and writes all of it again.
func (record stored) rewritten(t *testing.T) stored {
	t.Helper()
	inc, err := Decode("fp1:0", record[""])
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range record {
		if name != "" {
			if err := inc.AddPart(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, m := range inc.members {
		m.dirty = true
	}
	inc.timeline.unsaved = len(inc.timeline.earlier)
	return encode(inc)
}

func (record stored) String() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(record)) {
		lines = append(lines, fmt.Sprintf("%x=%x\n", name, record[name]))
	}
	return strings.Join(lines, "")
}

func pinned(t *testing.T, file string) stored {
	t.Helper()
	text, err := os.ReadFile("testdata/records/" + file)
	if err != nil {
		t.Fatal(err)
	}
	record := stored{}
	for _, line := range strings.Fields(string(text)) {
		nameHex, valueHex, _ := strings.Cut(line, "=")
		name, _ := hex.DecodeString(nameHex)
		record[string(name)], _ = hex.DecodeString(valueHex)
	}
	return record
}

func same(t *testing.T, what string, got, want stored) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n%swant:\n%s", what, got, want)
	}
}

// The release at commit 4bd6c02 wrote format1.hex. It is never written again.
func TestThePositionalFieldsAreThoseOfTheFirstRelease(t *testing.T) {
	want := pinned(t, "format1.hex")
	same(t, "written", encode(positionalSample()), want)
	same(t, "read and written", want.rewritten(t), want)
}

// extendedSample has every tagged field set too, and everywhere a field of a later release.
func extendedSample() *Incident {
	inc := positionalSample()
	inc.sample = &sample{givenUp: true, builtAt: at(150), digest: 1<<63 + 151, cohorts: []cohort{{
		cohortKey: cohortKey{countKey{route: 152, level: routing.Warning, firing: true, inactive: true}, true, 153},
		first:     at(154), last: at(155), count: 156, named: []namedMember{{1<<63 + 157, at(158)}}, shared: []labelHash{159},
	}}}
	inc.detached, inc.clearedFrom = true, []BeatSource{"one", "other"}
	quiet := func(p *routing.Policy) {
		p.MaxResolveAfter, p.NewsAfter = 6*time.Hour, 7*time.Hour
		p.Wait, p.AckTimeout = 11*time.Hour, 12*time.Hour
		p.Spread = routing.Spread{Factor: 2.5, MinMembers: 27, Settle: 8 * time.Hour}
		p.Storm = routing.Storm{After: 28, Window: 9 * time.Hour, Gather: 10 * time.Hour, By: "cluster"}
	}
	l := &inc.Lanes[0]
	inc.routes[0].targets[0].Via, inc.Lanes[3].Fold.heard = routing.Via{Receiver: "team", GroupBy: "job"}, true
	inc.Acknowledged = Acknowledged{severity: routing.Warning, members: 42, from: "chat", Acknowledgement: notification.Acknowledgement{
		By: "someone", Via: notification.ViaSlack, At: at(83), Until: at(84), Snoozed: true,
	}}
	inc.parkedAcknowledgement = inc.Acknowledged
	inc.actions, l.shown = actions{[]uint64{40, 41}, at(85)}, shown{at(86), true}
	l.sent.escalatedAt = at(87)
	inc.lead, l.GivenUpAt = lead{140, 141, at(142)}, at(143)
	row := Episode{
		ID: 60, Labels: encodeLabels([]pair{{"team", "db"}}), Began: at(110), Acknowledged: at(111), Cleared: at(112), Ended: at(113), CutShort: true,
		Destinations: []Reached{{Name: "chat"}, {"pager", at(114), true}}, Counts: []Count{{Page, at(115), 1}},
	}
	inc.figures = figures{current: &row, sealed: []Episode{row}, lateBy: 61}
	quiet(&l.Policy)
	quiet(&inc.routes[0].targets[0].Policy)
	l.flap, l.news, l.size, l.Recovery.WaitsFor = flap{at(71), time.Minute}, news{29, 30, at(72), 31}, size{32, at(73)}, "one"
	l.Fold = Fold{Storm: "fp1:1", since: at(74), stormSent: true, former: []formerStorm{{"fp1:2", notification.Expired}}, revision: 33, unreportedSince: at(75)}
	l.Remote = Remote{
		Unconfirmed: true, Resolved: notification.Resolution{By: "other", Via: notification.ViaPagerDuty, At: at(101)},
		openedAt: at(102), missingSince: at(103), retriggers: 51, repages: 52, unknown: wire.Unknown([]byte{0xa0, 0x06, 53}),
	}
	l.history = remoteHistory{remoteState{"Q1", notification.RemoteResolved, at(104)}, []closing{{2, at(105), 54}}, at(106), wire.Unknown([]byte{0xa0, 0x06, 55})}
	inc.Lanes[1].Remote.confirmed, inc.Lanes[2].Remote.heard = true, true
	inc.Lanes[1].Fold.firing, inc.Lanes[2].Fold.toldElsewhere = true, true
	item := &l.Outbox.Items[0]
	item.SpreadFrom, item.mayFold, item.foldBy, item.HeldFor = 34, true, at(76), 2*time.Minute
	inc.Storm = &Storm{
		Size: 35, destination: "pager", severity: routing.Error, policy: l.Policy, began: at(77), lastAt: at(78),
		gathering: true, dispersed: true, peak: 36, level: fewFire, levelSince: at(79), releasing: true,
	}
	inc.openings = &openings{"fp1:3", at(80), []countedOpening{{37, at(81), true}}}
	m := inc.members[0]
	m.alerts[0].silence = notification.Silence{By: "someone else", Comment: "a reason", Until: at(95)}
	m.joined, m.toldUntil, m.folded = 38, at(82), foldedIncident{"fp1:4", "rule", "scope", 39, foldLeaving}
	inc.Lanes[0].Recovery.deferredAt = at(70)
	inc.routes[0].targets[0].level = routing.Warning

	for i, unknown := range []*wire.Unknown{
		&inc.unknown, &inc.Lanes[2].unknown, &inc.Lanes[0].Outbox.Items[1].unknown, &inc.parked[0].unknown, &inc.routes[0].unknown,
		&inc.routes[0].targets[0].unknown, &inc.overflow[0].unknown, &inc.Losses[0].unknown, &inc.timeline.latest.unknown, &inc.timeline.earlier[0].unknown,
		&inc.Storm.unknown, &inc.Acknowledged.unknown, &l.Fold.unknown, &inc.members[0].unknown, &inc.members[0].alerts[1].unknown,
	} {
		*unknown = wire.Unknown([]byte{0xa0, 0x06, byte(i)}) // the number i, under tag 100
	}
	return inc
}

// A new field adds bytes to extended.hex. The fields that a release has stored stay as they are.
func TestTheTaggedFieldsArePinned(t *testing.T) {
	want := pinned(t, "extended.hex")
	same(t, "written", encode(extendedSample()), want)
	same(t, "read and written", want.rewritten(t), want)
}

func TestTheFirstReleaseFindsItsFieldsBeforeTheExtension(t *testing.T) {
	extended := encode(extendedSample())
	for name, value := range pinned(t, "format1.hex") {
		if !bytes.HasPrefix(extended[name], value) {
			t.Errorf("part %q starts with other bytes than the first release wrote", name)
		}
	}
}

func TestTheSampleSetsEveryStoredField(t *testing.T) {
	notStored := []string{
		"Incident.Fingerprint", "memberSet.byID", "Incident.gone", "Incident.decoded", "Lane.marks", "Lane.wanted",
		"member.changed", "member.restarted", "member.removed", "member.standing", "Item.saidOver",
	}
	isSet := map[string]bool{}
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.Pointer && !v.IsNil():
			visit(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
			for field, value := range v.Fields() {
				if name := v.Type().Name() + "." + field.Name; !slices.Contains(notStored, name) {
					isSet[name] = isSet[name] || !value.IsZero()
					visit(value)
				}
			}
		}
	}
	sample := extendedSample()
	sample.Lanes[0].dips, sample.members[0].alerts[0].replica = flap{at(160), time.Hour}, 161 // later than the pinned files
	visit(reflect.ValueOf(sample))
	for name, set := range isSet {
		if !set {
			t.Errorf("%s is zero in extendedSample, so nothing pins how it is stored", name)
		}
	}
}

func TestALaterReleasesPartsAndValuesAreNotMisread(t *testing.T) {
	inc := positionalSample()
	inc.timeline.latest.cause, inc.Lanes[0].Recovery.ending = 200, 201
	record := encode(inc)
	same(t, "read and written", record.rewritten(t), record)
	if event := inc.timeline.latest.Event(); event != "unknown" {
		t.Errorf("an unknown cause reads as %q", event)
	}

	if err := inc.AddPart("later", record["t\x01"]); err != nil || len(inc.timeline.earlier) != 1 {
		t.Errorf("an unknown part gave %v, and %d timeline entries", err, len(inc.timeline.earlier))
	}

	inc.Lanes[0].Outbox.Items[0].Kind = 99
	if _, err := Decode("fp1:0", inc.Header()); !errors.Is(err, wire.ErrNewer) {
		t.Errorf("a notification of an unknown kind gave %v", err)
	}
}
