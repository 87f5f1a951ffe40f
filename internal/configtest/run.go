// Package configtest runs unit tests of a configuration: timed alerts go through
// the production gate on a virtual clock, and what it decides to send is compared
// with what was expected.
package configtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/replay"
	"github.com/alertgate/alertgate/internal/strictyaml"
)

// Run runs the tests in a file, and writes a diff to out for each that fails.
// It returns an error if one does, or if the file has mistakes.
func Run(ctx context.Context, path string, out io.Writer) error {
	data, err := os.ReadFile(path)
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
	schedules := make([][]webhook, len(file.Tests))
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
		b.renderers[d.Name], err = message.NewRenderer(message.PlainText, d.Title, d.Text, "", slog.New(slog.DiscardHandler))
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
func (b *bench) play(ctx context.Context, webhooks []webhook, until *offset) (got []sent, err error) {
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
				n := whole.Notification(&incident.Job{Destination: queued.Destination, Item: queued.Item}, machine.Engine.Rules.Env())
				got = append(got, sent{n, b.renderers[n.Destination].Render(n), offset(at.Sub(epoch))})
			}
		}
	})
	for i := range webhooks {
		if _, err := machine.Feed(ctx, webhooks[i].at.time(), &webhooks[i].payload); err != nil {
			return nil, err
		}
	}
	if until != nil {
		err = machine.Advance(ctx, until.time())
	} else {
		err = machine.Finish(ctx)
	}
	return got, errors.Join(err, unreadable)
}
