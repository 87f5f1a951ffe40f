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
			Kind: Close, Severity: routing.Critical, Previous: routing.Warning, Ending: Escalated, sequence: 6, key: 1, Note: "note", receipt: "stray",
			At: at(30), since: at(31), newsSince: at(32), owedSince: at(33),
			Echo: n == 0, tried: n == 1, fellBack: n == 2, stray: n == 3,
		}
	}
	lane := func(n int) Lane {
		l := Lane{
			Destination: fmt.Sprint("pager", n), place: "place", formerPlace: "former", Fallback: "chat", receipt: "receipt", Policy: policy,
			Severity: routing.Critical, key: 3, cooling: routing.Warning, ending: Resolved, triggers: 7,
			lease: lease{owner: 8, until: at(20)}, recorded: [2]Owner{9, 10}, postedBy: 11,
			OpenedAt: at(10), NotifiedAt: at(11), ClosedAt: at(12), CooldownUntil: at(13), HoldUntil: at(14), UnwantedSince: at(15),
			heldSince: at(16), lapsedAt: at(17), lowSince: at(18), reassertAt: at(19), settledAt: at(21), announcedAt: at(22),
			news: n == 0, announced: n == 1, assumed: n == 2, standIn: n == 3, feed: n == 4,
			Trouble: Trouble{Since: at(23), RetryAt: at(24), Attempts: 12, refusals: 13, Error: "error"},
		}
		if n == 0 {
			l.Outbox = []Item{item(0), item(1), item(2), item(3)}
			l.echoes = []echo{{key: 2, open: true, lastAt: at(25), oppositeAt: at(26), dueAt: at(27)}}
		}
		return l
	}
	alert := func(n int) signal {
		return signal{
			spelling: fmt.Sprint("sev", n), level: routing.Error, route: 14, wording: 15, listedBy: 16,
			startsAt: at(40), heardAt: at(41), endsAt: at(42), clearedAt: at(43), uncovered: n == 0, muted: n == 1,
		}
	}
	entry := func(n int) Entry {
		return Entry{cause: causeHeld, number: n, Count: 17, Severity: routing.Warning, At: at(50), Last: at(51), Until: at(52), Destination: "pager", Detail: "detail"}
	}

	inc := &Incident{
		FirstSeen: at(1), Since: at(2), HeardAt: at(3), EndedAt: at(4), WakeAt: at(5), latestStart: at(6), sweepAt: at(7),
		peak: routing.Error, sequence: 18, stored: 19, expected: 20,
		routes:   []route{{id: 14, legs: []leg{{Target: routing.Target{Destination: "pager", Policy: policy}, keptFrom: routing.Info}}}},
		cohorts:  []cohort{{standing: standing{route: 14, level: routing.Error, firing: true}, count: 21}},
		surplus:  []member{{id: 22, standing: standing{route: 14, level: routing.Info, passive: true}, newsAt: at(44), signals: []signal{alert(0)}}},
		Lanes:    []Lane{lane(0), lane(1), lane(2), lane(3)},
		parked:   []Lane{lane(4)},
		Losses:   []Loss{{At: at(8), Kind: Orphaned, Destination: "pager", Key: "key", Detail: "detail"}},
		latest:   entry(2),
		timeline: []Entry{entry(1)},
		unsaved:  1,
		Drop:     hygiene.Drop{Tag: "TAG", Permanent: true, First: at(60), Last: at(61)},
		Entries: hygiene.Entries{
			Current: hygiene.Window{Start: at(62), Reentries: 23, FlaggedAt: at(63)},
			Flagged: hygiene.Window{Start: at(64), Reentries: 24, FlaggedAt: at(65)},
		},
	}
	kind := &hygiene.Kind{Name: "error", Window: 6 * time.Hour}
	inc.Sighting, _ = inc.Sighting.See(kind, "first", 25, at(66))
	inc.Sighting, _ = inc.Sighting.See(kind, "second", 26, at(67))

	text := func(instance string) detail {
		return detail{
			labels: []pair{{"instance", instance}}, annotations: []pair{{"summary", "full"}},
			generatorURL: "http://generator", externalURL: "http://external", silenceURL: "http://silence",
		}
	}
	inc.describe([]fingerprint.Value{{Name: "rule", Value: "DiskFull"}}, text("a"))
	m := &member{
		id: MemberOf(model.LabelSet{"instance": "b"}, "severity"), standing: standing{route: 14, level: routing.Error, firing: true},
		newsAt: at(45), signals: []signal{alert(0), alert(1)}, dirty: true,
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
	inc.unsaved = len(inc.timeline)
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
	inc.detached = true
	inc.Lanes[0].deferredAt = at(70)
	inc.routes[0].legs[0].level = routing.Warning

	for i, unknown := range []*wire.Unknown{
		&inc.unknown, &inc.Lanes[2].unknown, &inc.Lanes[0].Outbox[1].unknown, &inc.parked[0].unknown, &inc.routes[0].unknown,
		&inc.routes[0].legs[0].unknown, &inc.surplus[0].unknown, &inc.Losses[0].unknown, &inc.latest.unknown, &inc.timeline[0].unknown,
		&inc.members[0].unknown, &inc.members[0].signals[1].unknown,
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
		"Incident.Fingerprint", "Incident.byID", "Incident.gone", "Incident.words", "Lane.marks", "Lane.wanted",
		"member.moved", "member.restarted", "member.removed", "Item.saidOver",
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
	visit(reflect.ValueOf(extendedSample()))
	for name, set := range isSet {
		if !set {
			t.Errorf("%s is zero in extendedSample, so nothing pins how it is stored", name)
		}
	}
}

func TestALaterReleasesPartsAndValuesAreNotMisread(t *testing.T) {
	inc := positionalSample()
	inc.latest.cause, inc.Lanes[0].ending = 200, 201
	record := encode(inc)
	same(t, "read and written", record.rewritten(t), record)
	if event := inc.latest.Event(); event != "unknown" {
		t.Errorf("an unknown cause reads as %q", event)
	}

	if err := inc.AddPart("later", record["t\x01"]); err != nil || len(inc.timeline) != 1 {
		t.Errorf("an unknown part gave %v, and %d timeline entries", err, len(inc.timeline))
	}

	inc.Lanes[0].Outbox[0].Kind = 99
	if _, err := Decode("fp1:0", inc.Header()); !errors.Is(err, wire.ErrNewer) {
		t.Errorf("a notification of an unknown kind gave %v", err)
	}
}
