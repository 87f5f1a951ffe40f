package report

import (
	"fmt"
	"log/slog"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/routing"
)

var now = time.Date(2026, 7, 8, 12, 0, 0, 0, time.UTC) // a Wednesday

func episode(n int, rule string, began time.Time, lasted time.Duration) incident.Episode {
	return incident.Episode{
		ID: uint64(n), Began: began, Cleared: began.Add(lasted), Ended: began.Add(lasted),
		Labels: members.LabelsOf(model.LabelSet{
			"rule": model.LabelValue(rule), "alertname": model.LabelValue(rule), "team": "payments", "service": "checkout", "cluster": "eu-west-1",
			"severity": "critical", "instance": model.LabelValue(fmt.Sprintf("host-%d:9100", n)),
		}),
		Destinations: []incident.Reached{{Name: "pager", Notified: began, Paged: true}, {Name: "chat", Notified: began}},
		Counts:       []incident.Count{{Kind: incident.Page, At: began}, {Kind: incident.Post, At: began, Destination: 1}},
	}
}

func keeperOf(t testing.TB, rows []incident.Episode) *Keeper {
	cfg := config.Default()
	rules := inforce.New(inforce.Rules{Config: cfg, Scheme: cfg.Scheme})
	l := ledger.New(ledger.Options{Store: memory.New(), Env: rules.Env, Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler)})
	k := NewKeeper(rules, l, l)
	if err := k.Store(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	return k
}

func ask(t testing.TB, k *Keeper, values url.Values) *Report {
	q, err := ParseQuery(values, now)
	if err != nil {
		t.Fatal(err)
	}
	r, err := k.Report(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPagesCountAtTheirOwnTimeInTheZone(t *testing.T) {
	long := episode(1, "Down", now.Add(-8*day), 8*day-time.Hour)
	long.Counts = append(long.Counts, incident.Count{Kind: incident.Page, At: time.Date(2026, 7, 5, 23, 30, 0, 0, time.UTC)})
	r := ask(t, keeperOf(t, []incident.Episode{long, long}), url.Values{"tz": {"Europe/London"}})
	got := fmt.Sprint(r.Total.Incidents, r.Total.Pages, r.PagesByHour[0][0], r.PagesByDay[5], r.Previous.Total.Incidents, r.Previous.Total.Pages, r.Complete)
	if want := "0 1 1 {2026-07-06 1 1} 1 1 true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAdviceNamesAWait(t *testing.T) {
	rows := []incident.Episode{episode(30, "Blip", now.Add(-day), time.Hour), episode(31, "Rare", now.Add(-day), time.Minute)}
	for i := range 29 {
		rows = append(rows, episode(i, "Blip", now.Add(-day), 5*time.Minute-time.Second))
	}
	advice := ask(t, keeperOf(t, rows), nil).Advice
	want := "cleared by itself within 5 minutes 29 times of 30: a `wait` of 6m would have saved 29 pages, and delayed the other 1 by up to 6m"
	if len(advice) != 1 || advice[0].Text != want {
		t.Errorf("got %v, want %s", advice, want)
	}
}

func TestPrintedAdviceLoadsAndMatchesAnyName(t *testing.T) {
	for _, name := range []string{"Blip", `it's "a" \n, {b} # c`, "two\nlines\t\x1b[2J", "größe"} {
		var rows []incident.Episode
		for i := range minCases {
			rows = append(rows, episode(i, name, now.Add(-day), time.Minute))
		}
		var text strings.Builder
		if err := ask(t, keeperOf(t, rows), nil).WriteText(&text); err != nil {
			t.Fatal(err)
		}
		_, lines, _ := strings.Cut(text.String(), "overrides:")
		cfg, err := config.Parse([]byte("destinations: [{name: pager, log: {}}]\nroute: {destinations: [pager]}\noverrides:"+lines), "c.yml", "")
		if err != nil {
			t.Fatal(err, lines)
		}
		if wait := cfg.Router.Route(model.LabelSet{"alertname": model.LabelValue(name)}, routing.Critical)[0].Policy.Wait; wait != 6*time.Minute {
			t.Errorf("%q waits %v under %s", name, wait, lines)
		}
	}
}

func TestAFilterHidesNothingThatAdviceWouldDelay(t *testing.T) {
	var rows []incident.Episode
	for i := range 10 {
		rows = append(rows, episode(i, "Down", now.Add(-day), time.Minute+time.Duration(i/3)*time.Hour))
	}
	if r := ask(t, keeperOf(t, rows), url.Values{"filter": {`instance=~"host-[012]:.*"`}}); r.Total.Pages != 3 || len(r.Advice) > 0 {
		t.Errorf("got %d pages and %v, want 3 and no advice", r.Total.Pages, r.Advice)
	}
}

func TestAPositionalRowIsRead(t *testing.T) {
	at, zero, paged := now.Add(-time.Hour), time.Time{}, true
	row := wire.Encode(func(c *wire.Codec) {
		numbers := func(values ...int) {
			for i := range values {
				wire.Int(c, &values[i])
			}
		}
		numbers(7) // the hash of the labels
		c.Times(&at, new(at.Add(time.Minute)), &zero, &zero)
		numbers(0, 2)
		for _, name := range []string{"pager", "chat"} {
			wire.String(c, &name)
			c.Times(&at)
			c.Flags(&paged)
			paged = false
		}
		numbers(4)
		for _, count := range [][2]int{{1, 0}, {2, 1}, {3, 1}, {4, 0}} { // a page, a post, and one return at both
			numbers(count[0])
			c.Times(&at)
			numbers(count[1])
		}
	})
	q, _ := ParseQuery(url.Values{"by": {"team"}}, now)
	sum := newTally(q, config.Default())
	labels := store.Part{Name: partName(labelsPart, 7), Value: []byte(members.LabelsOf(model.LabelSet{"team": "db"}))}
	intact := visitRows([]store.Part{labels, {Name: partName(rowPart, 1), Value: row}}, sum.add)
	want := []Row{{Key: "db", Incidents: 1, Pages: 1, Posts: 1, Acknowledged: 1, SecondsToAcknowledge: new(60), Saved: 1}}
	if got := sum.report().Rows; !intact || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, intact: %v", got, intact)
	}
}

func TestADayBeginsAtItsFirstMoment(t *testing.T) {
	for _, tc := range [][3]string{
		{"America/Santiago", "2025-09-07", "2025-09-07T04:00:00Z"}, // no midnight
		{"Asia/Beirut", "2025-03-30", "2025-03-29T22:00:00Z"},
		{"America/Havana", "2025-11-02", "2025-11-02T04:00:00Z"}, // two
		{"Asia/Amman", "2021-10-29", "2021-10-28T21:00:00Z"},
		{"America/Santiago", "2025-04-06", "2025-04-06T04:00:00Z"}, // the hour before it is repeated
		{"Europe/London", "2025-03-30", "2025-03-30T00:00:00Z"},
		{"UTC", "2025-03-30", "2025-03-30T00:00:00Z"},
	} {
		r := ask(t, keeperOf(t, nil), url.Values{"tz": {tc[0]}, "since": {tc[1]}, "until": {"2026-01-01"}})
		if got := r.Since.Format(time.RFC3339); got != tc[2] || r.PagesByDay[0].Date != tc[1] || len(r.Previous.PagesByDay) != len(r.PagesByDay) {
			t.Errorf("%v begins at %s, with %d days after %d", tc, got, len(r.PagesByDay), len(r.Previous.PagesByDay))
		}
	}
}

func TestQueriesAreReadAsPeopleTypeThem(t *testing.T) {
	k := keeperOf(t, []incident.Episode{episode(1, "Down", now.Add(-time.Hour), time.Minute), episode(2, "Slow", now.Add(-day), time.Minute)})
	for _, values := range []url.Values{
		{"filter": {`{rule=~"Do.*", team="payments"}`}},
		{"filter": {"rule='Down'"}},
		{"filter": {"rule==“Down” team=payments"}},
		{"filter": {"", "rule=Down"}},
		{"since": {"2026-07-08 11:30"}, "tz": {"Europe/London"}},
		{"since": {"2026-07-08T11:30:00 01:00"}},
	} {
		if rows := ask(t, k, values).Rows; len(rows) != 1 || rows[0].Key != "Down" {
			t.Errorf("%v gave %v, want Down alone", values, rows)
		}
	}
}

func TestAlertTextStaysText(t *testing.T) {
	for text, want := range map[string]string{"db": "db", "=1+1": "'=1+1", " @x": "' @x", "a;-1": "a;'-1", "\t=1": `"\t=1"`, "\x1b[2J": `"\x1b[2J"`} {
		if got := spreadsheetText(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	for _, bad := range [][2]string{{"since", "soon"}, {"since", "2027-01-01"}, {"since", "50y"}, {"until", "-1"}, {"tz", "Mars/Base"}, {"by", "a,b"}, {"filter", "payments"}} {
		if _, err := ParseQuery(url.Values{bad[0]: {bad[1]}}, now); err == nil || !strings.HasPrefix(err.Error(), bad[0]+":") {
			t.Errorf("%v: got %v", bad, err)
		}
	}
}

// No two episodes share their labels, which is the worst case for both size and time.
func BenchmarkReport(b *testing.B) {
	rows, size := make([]incident.Episode, 100_000), 0
	for i := range rows {
		rows[i] = episode(i, fmt.Sprint("DiskFull", i%200), now.Add(-time.Duration(i+10)*time.Minute), 4*time.Minute)
		h := hour{parts: map[string][]byte{}}
		h.add(&rows[i])
		for name, value := range h.parts {
			size += len(name) + len(value)
		}
	}
	k := keeperOf(b, rows)
	for b.Loop() {
		if r := ask(b, k, url.Values{"since": {"90d"}, "tz": {"Europe/London"}}); r.Total.Incidents != len(rows) {
			b.Fatalf("counted %d", r.Total.Incidents)
		}
	}
	b.ReportMetric(float64(size)/float64(len(rows)), "bytes/row")
}
