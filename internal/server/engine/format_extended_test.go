package engine_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/record/format1"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/embedded"
	"github.com/alertgate/alertgate/internal/state/store/redisstore"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/internal/testing/servers"
	"github.com/alertgate/alertgate/receiver"
)

// The README in this folder lists what its files hold.
const extendedDir = "testdata/format1-extended/"

var (
	extendedStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// extendedFiring leaves out Parked.
	extendedFiring = strings.Fields(`Delivered Acknowledged Snoozed Waiting Unsent Leased PagedAnew FellBack GivenUp
		East1 East2 East3 East4 West1 West2 West3 West4 JournalDelivered JournalUnsent JournalEscalated`)
)

func TestPeopleGetWhatRelease9625171LeftInItsStoreAndJournal(t *testing.T) {
	for name, open := range map[string]func(*testing.T) store.Store{
		"embedded": func(t *testing.T) store.Store { return unpackFile(t, extendedDir+"alertgate.db") },
		"redis":    unpackRedis,
	} {
		t.Run(name, func(t *testing.T) {
			u := upgrade(t, open(t))
			equal(t, "GivenUp shows its losses", len(u.stored(u.fingerprintOf("GivenUp")).Losses) > 0, true)

			u.runTo("00:04:45")
			u.wantNews("FellBack second-pager", "FirstSeen chat", "GivenUp pager", "JournalUnsent chat", "JournalUnsent pager",
				"Leased chat", "Leased pager", "OpenAndClose chat", "OpenAndClose pager",
				"Storm-west chat", "Storm-west pager", "Unsent chat", "Unsent pager")
			u.wantOpen("OpenAndClose")
			u.wantOpen("PagedAnew", "chat 1700000000.000006", "pager "+string(u.fingerprintOf("PagedAnew"))+":critical")
			equal(t, "canonical id", u.see("second", "timeout after 45 s").CanonicalID, "first")

			u.repeat(extendedFiring...)
			u.runTo("00:06:30")
			u.wantNews()
			u.wantOpen("JournalResolved")

			// A lane that was parked keeps its key and its Slack message.
			u.repeat("Parked")
			u.runTo("00:06:35")
			u.wantNews()

			u.hurryTo("00:11:55")
			u.wantNews()
			u.runTo("00:12:05")
			u.wantNews("Waiting pager")

			u.hurryTo("00:21:55")
			u.wantNews()
			equal(t, "announcements of Snoozed", u.announced["Snoozed"], 0)
			u.runTo("00:22:05")
			u.wantNews("Snoozed pager")

			u.hurryTo("05:00:00")
			u.repeat("Delivered", "Acknowledged")
			u.runTo("05:00:05")
			u.wantNews()
			equal(t, "Delivered was reminded of", u.announced["Delivered"] > 0, true)
			equal(t, "announcements of Acknowledged", u.announced["Acknowledged"], 0)

			for _, name := range append(slices.Clone(extendedFiring), "Parked") {
				for _, a := range extendedAlerts(name) {
					u.resolve(a)
				}
			}
			u.runTo("05:03:00")
			u.wantNews()
			if len(u.open) > 0 {
				t.Errorf("left open: %v", u.open)
			}
		})
	}
}

func unpack(t *testing.T, name string) []byte {
	c := newCluster(t)
	packed, err := os.ReadFile(name + ".gz")
	c.must(err)
	unpacking, err := gzip.NewReader(bytes.NewReader(packed))
	c.must(err)
	data, err := io.ReadAll(unpacking)
	c.must(err)
	return data
}

func unpackFile(t *testing.T, name string) store.Store {
	c, path := newCluster(t), filepath.Join(t.TempDir(), filepath.Base(name))
	c.must(os.WriteFile(path, unpack(t, name), 0o600))
	s, err := embedded.Open(path)
	c.must(err)
	t.Cleanup(func() { c.must(s.Close()) })
	return s
}

func unpackRedis(t *testing.T) store.Store {
	c, server := newCluster(t), servers.Redis(t)
	var commands [][][]byte
	c.must(json.Unmarshal(unpack(t, extendedDir+"redis.json"), &commands))
	for _, command := range commands {
		words := make([]any, len(command))
		for i, word := range command {
			words[i] = string(word)
		}
		c.must(server.Client.Do(t.Context(), words...).Err())
	}
	s, err := redisstore.New(redisstore.Options{URL: server.URL})
	c.must(err)
	t.Cleanup(func() { c.must(s.Close()) })
	return s
}

func extendedAlerts(name string) []receiver.Alert {
	a := receiver.Alert{
		StartsAt:    extendedStart,
		Labels:      model.LabelSet{"alertname": model.LabelValue(name), "instance": "a", "severity": "critical"},
		Annotations: model.LabelSet{"summary": model.LabelValue(name + " is broken")},
	}
	if zone := strings.ToLower(name[:4]); zone == "east" || zone == "west" {
		a.Labels["zone"] = model.LabelValue(zone)
	}
	if name != "JournalEscalated" {
		return []receiver.Alert{a}
	}
	warning := a
	warning.Labels = a.Labels.Merge(model.LabelSet{"severity": "warning"})
	return []receiver.Alert{warning, a}
}

// upgraded is a replica on the recorded files, and what its destinations show.
type upgraded struct {
	*replica
	// open has the incident's name for each "destination key" and "destination message".
	open map[string]string
	// news is what got someone's attention: a key that was not open, a post, an escalation or a notice.
	news      []string
	announced map[string]int
}

// upgrade does not use restart, since the files hold the destinations' real places.
func upgrade(t *testing.T, s store.Store) *upgraded {
	c, logger := newCluster(t), slog.New(slog.DiscardHandler)
	c.now = extendedStart.Add(4 * time.Minute)
	yaml, err := os.ReadFile(extendedDir + "alertgate.yml")
	c.must(err)
	cfg, err := config.Parse(yaml, "alertgate.yml", "")
	c.must(err)
	states := map[string]inforce.DestinationState{}
	for _, d := range cfg.Destinations {
		address, err := d.Provider.Address()
		c.must(err)
		states[d.Name] = inforce.DestinationState{Place: address.Place}
	}
	j, err := journal.Open(journal.NewMemoryDisk(), logger)
	c.must(err)
	c.must(format1.TakeOver(t.Context(), j, unpackFile(t, extendedDir+"journal.db"), slog.New(slog.DiscardHandler)))

	r := &replica{cluster: c, link: faulty.New(s, 1)}
	c.replicas = append(c.replicas, r)
	r.Engine = engine.New(engine.Options{Config: cfg, Store: r.link, Journal: j, Now: func() time.Time { return c.now }, Logger: logger})
	r.Versions.Observe(states)
	r.Start(t.Context())

	u := &upgraded{replica: r, open: map[string]string{}, announced: map[string]int{}}
	u.readDelivered()
	return u
}

func (u *upgraded) readDelivered() {
	delivered, err := os.ReadFile(extendedDir + "delivered.txt")
	u.must(err)
	for line := range strings.Lines(string(delivered)) {
		words := strings.Fields(line)
		name, destination, id := words[1], words[2], words[5]
		u.open[destination+" "+id] = name
	}
}

func (u *upgraded) fingerprintOf(name string) fingerprint.Fingerprint {
	return u.Rules.Config().Scheme.Of(extendedAlerts(name)[0].Labels)
}

func (u *upgraded) repeat(names ...string) {
	for _, name := range names {
		for _, a := range extendedAlerts(name) {
			u.fire(a)
		}
	}
}

func (u *upgraded) until(clock string) time.Duration {
	at, err := time.Parse(time.DateTime, extendedStart.Format(time.DateOnly)+" "+clock)
	u.must(err)
	return at.Sub(u.now)
}

func (u *upgraded) runTo(clock string) {
	u.pass(u.until(clock))
	u.receive()
}

// hurryTo takes long steps, but none so long that a storm misses its incidents.
func (u *upgraded) hurryTo(clock string) {
	for u.until(clock) > time.Minute {
		u.skip(30 * time.Second)
	}
	u.runTo(clock)
}

// receive does to the destinations what has been sent since its last call.
func (u *upgraded) receive() {
	for ; u.checked < len(u.sent); u.checked++ {
		n := u.sent[u.checked]
		name, id := u.nameOf(n), n.Key
		if n.Destination == "chat" {
			id = messageOf(n, u.checked)
		}
		id = n.Destination + " " + id
		switch n.Kind {
		case notification.Open, notification.Escalate, notification.Remind:
			if u.open[id] == "" || n.Kind == notification.Escalate {
				u.news = append(u.news, name+" "+n.Destination)
			}
			u.open[id] = name
			u.announced[name]++
		case notification.Notice:
			u.news = append(u.news, name+" "+n.Destination)
		case notification.Close:
			delete(u.open, id)
		default:
		}
	}
}

// messageOf names the Slack message that the notification at an index of sent is about.
func messageOf(n notification.Notification, index int) string {
	if n.Kind == notification.Open {
		return fmt.Sprint("message", index+1) // as recorder does
	}
	if words := strings.Fields(string(n.Receipt)); len(words) == 3 {
		return words[1] // the real bot's: channel, ts and digest
	}
	return string(n.Receipt)
}

func (u *upgraded) nameOf(n notification.Notification) string {
	switch {
	case n.FirstSeenKind != "":
		return "FirstSeen"
	case len(n.Alerts) == 0:
		return string(n.Fingerprint)
	case n.StormSize > 0:
		return "Storm-" + string(n.Alerts[0].Labels["zone"])
	}
	return string(n.Alerts[0].Labels["alertname"])
}

// wantNews takes what is new since its last call, in alphabetical order.
func (u *upgraded) wantNews(want ...string) {
	u.t.Helper()
	if slices.Sort(u.news); !slices.Equal(u.news, want) {
		u.t.Errorf("by %s people got %q, want %q", u.now.Format(time.TimeOnly), u.news, want)
	}
	u.news = nil
}

func (u *upgraded) wantOpen(name string, want ...string) {
	u.t.Helper()
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(u.open)), func(id string) bool { return u.open[id] != name })
	if !slices.Equal(got, want) {
		u.t.Errorf("at %s %s is open as %q, want %q", u.now.Format(time.TimeOnly), name, got, want)
	}
}
