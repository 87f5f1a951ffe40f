// Package configtest runs unit tests of a configuration: timed alerts go through
// the production gate on a virtual clock, and what it decides to send is compared
// with what was expected.
package configtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

// Run runs the tests in a file, and writes a diff to out for each that fails.
// It returns an error if one does, or if the file has mistakes.
func Run(ctx context.Context, path string, out io.Writer) error {
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read tests: %w", err)
	}
	var file testFile
	source := &strictyaml.File{Name: path, Lax: true}
	if root := source.Parse(data); source.Err() == nil {
		file = readBlock(root, readFile)
	}
	if err := source.Err(); err != nil {
		return err
	}
	b, err := newBench(commoncfg.JoinDir(filepath.Dir(path), file.ConfigFile))
	if err != nil {
		return fmt.Errorf("%s: config_file: %w", path, err)
	}
	schedules := make([][]event, len(file.Tests))
	for i, test := range file.Tests {
		schedules[i] = test.schedule()
		for _, e := range test.Notifications {
			if b.renderers[e.Destination] == nil {
				e.source.Errorf("%s has no destination %q", file.ConfigFile, e.Destination)
			}
		}
	}
	if err := source.Err(); err != nil {
		return err
	}

	failed := 0
	for i, test := range file.Tests {
		got, err := b.play(ctx, schedules[i], test.Until)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, test.source.Line, err)
		}
		if report, same := diff(test.Notifications, got); !same {
			failed++
			fmt.Fprintf(out, "%s:%d: FAILED: %s\n%s\n", path, test.source.Line, message.Line(test.Name, maxLineBytes), report)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s: %d of %d failed", path, failed, len(file.Tests))
	}
	fmt.Fprintf(out, "%s: %d passed\n", path, len(file.Tests))
	return nil
}

// bench is a configuration under test.
type bench struct {
	config    *config.Config
	renderers map[string]*message.Renderer
}

func newBench(configFile string) (*bench, error) {
	cfg, err := config.Load(configFile)
	if err != nil {
		return nil, err
	}
	b := &bench{config: cfg, renderers: map[string]*message.Renderer{}}
	for _, d := range cfg.Destinations {
		// Expected text is compared as plain text, whatever the provider's markup.
		b.renderers[d.Name], err = d.Templates.NewRenderer(message.PlainText, "", slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, fmt.Errorf("destination %s: %w", d.Name, err)
		}
	}
	return b, nil
}

// sent is a notification with its words.
type sent struct {
	notification.Notification
	message.Message
	at offset
}

// play runs one case on an empty store: until a time, or else until no timer is left.
func (b *bench) play(ctx context.Context, events []event, until *offset) (got []sent, err error) {
	var machine *replay.Machine
	var unreadable error
	machine = replay.NewMachine(b.config, func(at time.Time, change *ledger.Change) {
		for _, step := range change.Steps {
			for _, queued := range step.Queued {
				whole, err := machine.Engine.View.ReadWhole(ctx, change.Incident.Fingerprint)
				if err != nil {
					unreadable = err
					return
				}
				n := whole.Wording(queued, machine.Engine.Rules.Env())
				got = append(got, sent{n, b.renderers[n.Destination].Render(n), offset(at.Sub(epoch))})
			}
		}
	})
	for i := range events {
		if err := events[i].play(ctx, machine); err != nil {
			return nil, err
		}
	}
	if until != nil {
		err = machine.Advance(ctx, until.time())
	} else if err = machine.MissHeartbeats(ctx); err == nil {
		err = machine.Finish(ctx)
	}
	return got, errors.Join(err, unreadable)
}

// maxAlerts bounds a case, repeats included.
const maxAlerts = 100_000

// epoch is when every case starts, so that times in messages are the same on each run.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (o offset) time() time.Time { return epoch.Add(time.Duration(o)) }

// event is an action, or else a webhook with all the alerts of one instant and receiver.
type event struct {
	at      offset
	payload receiver.Payload
	action  *action
}

func (e *event) play(ctx context.Context, machine *replay.Machine) error {
	if e.action != nil {
		return e.action.play(ctx, machine, e.at)
	}
	_, err := machine.Feed(ctx, e.at.time(), &e.payload)
	return err
}

// schedule returns what Alertmanager would send and people do, in order.
func (c *testCase) schedule() []event {
	type slot struct {
		at       offset
		receiver string
	}
	var events []event
	index := map[slot]int{}
	firing := map[model.Fingerprint]receiver.Alert{}
	for _, a := range c.withRepeats() {
		if a.Action != nil {
			events = append(events, event{at: *a.At, action: a.Action})
			clear(index) // alerts that are listed later come after it
			continue
		}
		alert := receiver.Alert{Labels: a.Fire, Annotations: a.Annotations, StartsAt: a.At.time()}
		if len(a.Resolve) > 0 {
			alert.Labels, alert.Resolved, alert.EndsAt = a.Resolve, true, a.At.time()
		}
		id := alert.Labels.Fingerprint()
		if earlier, ok := firing[id]; ok {
			if alert.StartsAt = earlier.StartsAt; alert.Annotations == nil {
				alert.Annotations = earlier.Annotations
			}
		}
		if firing[id] = alert; alert.Resolved {
			delete(firing, id)
		}
		key := slot{*a.At, a.Receiver}
		if _, ok := index[key]; !ok {
			index[key] = len(events)
			events = append(events, event{at: *a.At, payload: receiver.Payload{Receiver: a.Receiver}})
		}
		payload := &events[index[key]].payload
		payload.Alerts = append(payload.Alerts, alert)
	}
	return events
}

// withRepeats returns the alerts in order of time, or reports a mistake and returns nil.
func (c *testCase) withRepeats() []timedAlert {
	var alerts []timedAlert
	for _, a := range c.Alerts {
		if c.Until != nil && *a.At > *c.Until {
			a.source.Errorf("this alert comes after the test's until (%s)", c.Until)
			return nil
		}
		if alerts = append(alerts, a); a.RepeatEvery == nil {
			continue
		}
		last, ends := c.lastFiring(a)
		if !ends {
			a.source.Errorf("this alert repeats for ever; resolve the same labels later, or give the test an until")
			return nil
		}
		repeats := (last - *a.At) / *a.RepeatEvery
		if int64(repeats) > int64(maxAlerts-len(alerts)) {
			a.source.Errorf("the test has over %d alerts with these repeats; repeat less often", maxAlerts)
			return nil
		}
		for i := range repeats {
			alerts = append(alerts, timedAlert{At: new(*a.At + (i+1)**a.RepeatEvery), Fire: a.Fire, Receiver: a.Receiver})
		}
	}
	slices.SortStableFunc(alerts, func(a, b timedAlert) int { return cmp.Compare(*a.At, *b.At) })
	return alerts
}

// lastFiring is the instant before an alert's next resolve, or else the end of the case.
func (c *testCase) lastFiring(a timedAlert) (last offset, ends bool) {
	var candidates []offset
	if c.Until != nil {
		candidates = append(candidates, *c.Until)
	}
	for _, other := range c.Alerts {
		if *other.At > *a.At && maps.Equal(other.Resolve, a.Fire) {
			candidates = append(candidates, *other.At-1)
		}
	}
	if len(candidates) == 0 {
		return 0, false
	}
	return slices.Min(candidates), true
}
