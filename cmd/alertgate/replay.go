package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/alertmanager/matcher/compat"
	"github.com/prometheus/client_golang/api"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/importer"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

func replayCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("replay", "Show what a configuration would have sent for past alerts. Sends nothing.")
	file := cmd.Flag("config.file", "Configuration file. Without one, the defaults apply.").PlaceHolder("FILE").String()
	against := cmd.Flag("against", "Configuration to compare with, such as the one in use: lists the pages that --config.file gains, loses and delays.").PlaceHolder("FILE").String()
	alertmanager := alertmanagerFlags(cmd, "compare with what it would send by itself or, with --against, play the history through its routes first. Without --config.file, alertgate runs on what import would make of it.")
	output := cmd.Flag("output", "Format: text or json.").Short('o').Default("text").Enum("text", "json")
	newSource := historyFlags(cmd)

	return cmd, func(ctx context.Context, stdout, stderr io.Writer) error {
		source, err := newSource(stderr)
		if err != nil {
			return err
		}
		var report *replay.Report
		if alertmanager.given() {
			report, err = replayMigration(ctx, source, *file, *against, alertmanager, stderr)
		} else {
			report, err = replayWith(ctx, source, *file, *against)
		}
		if err != nil {
			return err
		}
		if *output == "json" {
			return client.WriteJSON(stdout, report)
		}
		_, err = io.WriteString(stdout, report.Text(*against))
		return err
	}
}

func replayWith(ctx context.Context, source history.Source, file, against string) (*replay.Report, error) {
	cfg, err := config.LoadOrDefault(file)
	if err != nil {
		return nil, err
	}
	if against == "" {
		return replay.Run(ctx, source, cfg)
	}
	baseline, err := config.Load(against)
	if err != nil {
		return nil, err
	}
	return replay.RunAgainst(ctx, source, cfg, baseline)
}

func replayMigration(ctx context.Context, source history.Source, file, against string, alertmanager *alertmanagerSource, stderr io.Writer) (*replay.Report, error) {
	migration, _, err := planMigration(ctx, alertmanager, stderr)
	if err != nil {
		return nil, err
	}
	cfg := migration.Imported
	if file != "" {
		if cfg, err = config.Load(file); err != nil {
			return nil, err
		}
	}
	if against == "" {
		return replay.RunMigration(ctx, source, cfg, migration)
	}
	baseline, err := config.Load(against)
	if err != nil {
		return nil, err
	}
	return replay.RunAgainst(ctx, migration.Webhooks(source), cfg, baseline)
}

// planMigration imports an alertmanager.yml in memory, and also returns alertgate's config.
func planMigration(ctx context.Context, alertmanager *alertmanagerSource, stderr io.Writer) (m replay.Migration, imported []byte, err error) {
	before, err := alertmanager.load(ctx)
	if err != nil {
		return m, nil, err
	}
	// The importer gets a copy of its own, which it may change.
	source, err := alertmanager.load(ctx)
	if err != nil {
		return m, nil, err
	}
	path := before.File.Name
	// Nothing is sent to this URL. It tells the added webhooks from those that the file had.
	result, err := importer.Convert(source, importer.Options{URL: "http://alertgate.invalid", Now: time.Now()})
	if err != nil {
		return m, nil, err
	}
	if m, err = replay.NewMigration(before, result); err != nil {
		return m, nil, err
	}
	for _, note := range result.Notes {
		if note.Topic == importer.Stays {
			fmt.Fprintf(stderr, "%s:%d: stays with Alertmanager: %s\n", path, note.Line, note.Text)
		}
	}
	if len(m.ToGate) == 0 {
		return m, nil, fmt.Errorf("%s has no PagerDuty or Slack integration that alertgate can take over; give the file as it was before any import", path)
	}
	return m, result.Gate, nil
}

// historyFlags declares where past alerts come from. The function that it
// returns is called after parsing; warnings and progress go to stderr.
func historyFlags(cmd *kingpin.CmdClause) func(stderr io.Writer) (history.Source, error) {
	paths := cmd.Arg("history", "Files of JSON Lines, plain or gzipped, or directories of them, as --record.dir writes.").Strings()
	var p prometheusFlags
	cmd.Flag("prometheus.url", "Read the ALERTS series of this Prometheus instead of files. Repeatable.").PlaceHolder("URL").StringsVar(&p.urls)
	cmd.Flag("prometheus.start", "Start of the range: an RFC 3339 time, a date in UTC, or how long ago.").Default("7d").StringVar(&p.start)
	cmd.Flag("prometheus.end", "End of the range, in the same forms.").Default("now").StringVar(&p.end)
	cmd.Flag("prometheus.step", "Resolution. An alert that fires for less may be missed, and a long step bunches alerts.").Default("15s").SetValue(&p.step)
	cmd.Flag("prometheus.repeat-interval", "How often a firing alert is repeated. Keep it below stale_after.").Default("1h").SetValue(&p.repeat)
	cmd.Flag("prometheus.selector", `Read only these alerts, such as {team="payments"}.`).PlaceHolder("MATCHERS").StringVar(&p.selector)
	cmd.Flag("prometheus.external-label", "Add or override an external label; an empty value removes it. Repeatable.").PlaceHolder("NAME=VALUE").StringsVar(&p.external)
	cmd.Flag("prometheus.http-config.file", "Credentials, TLS and headers, in the format of Prometheus's http_config.").PlaceHolder("FILE").StringVar(&p.httpConfigFile)

	return func(stderr io.Writer) (history.Source, error) {
		switch {
		case len(*paths) > 0 && len(p.urls) > 0:
			return nil, errors.New("give history files or --prometheus.url, not both")
		case len(*paths) > 0:
			return history.Files(*paths, history.NewConsole(stderr)), nil
		case len(p.urls) == 0:
			return nil, errors.New("no history: give files, a directory, or --prometheus.url")
		}
		prometheus, err := p.parse(time.Now())
		if err != nil {
			return nil, err
		}
		return prometheus.Source(history.NewConsole(stderr)), nil
	}
}

type prometheusFlags struct {
	start, end, selector, httpConfigFile string
	step, repeat                         model.Duration
	urls, external                       []string
}

func (f *prometheusFlags) parse(now time.Time) (p history.Prometheus, err error) {
	p.Step, p.RepeatInterval = time.Duration(f.step), time.Duration(f.repeat)
	if p.Step < time.Second || p.RepeatInterval < time.Second {
		return p, errors.New("--prometheus.step and --prometheus.repeat-interval must be at least 1s")
	}
	if p.Start, err = parseMoment(f.start, now); err != nil {
		return p, fmt.Errorf("--prometheus.start: %w", err)
	}
	if p.End, err = parseMoment(f.end, now); err != nil {
		return p, fmt.Errorf("--prometheus.end: %w", err)
	}
	if p.End.After(now) {
		p.End = now // or all that fires would seem to resolve
	}
	if !p.Start.Before(p.End) {
		return p, errors.New("--prometheus.start must be in the past, and before --prometheus.end")
	}
	if p.Selector, err = compat.FallbackMatchersParser(slog.New(slog.DiscardHandler))(strings.TrimSpace(f.selector), "alertgate"); err != nil {
		return p, fmt.Errorf("--prometheus.selector: %w", err)
	}
	p.ExternalLabels = model.LabelSet{}
	for _, pair := range f.external {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return p, fmt.Errorf("--prometheus.external-label: want NAME=VALUE, not %q", pair)
		}
		p.ExternalLabels[model.LabelName(name)] = model.LabelValue(value)
	}
	for _, address := range f.urls {
		client, err := newAPIClient("prometheus", address, f.httpConfigFile)
		if err != nil {
			return p, err
		}
		p.Clients = append(p.Clients, client)
	}
	return p, nil
}

// newAPIClient takes the values of --PROGRAM.url and --PROGRAM.http-config.file.
func newAPIClient(program, address, httpConfigFile string) (api.Client, error) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("--%s.url: want a URL such as http://HOST:PORT", program)
	}
	httpConfig, err := loadHTTPConfig(httpConfigFile)
	if err != nil {
		return nil, fmt.Errorf("--%s.http-config.file: %w", program, err)
	}
	httpClient, err := commoncfg.NewClientFromConfig(*httpConfig, program)
	if err != nil {
		return nil, fmt.Errorf("--%s.http-config.file: %w", program, err)
	}
	client, err := api.NewClient(api.Config{Address: address, Client: httpClient})
	if err != nil {
		return nil, fmt.Errorf("--%s.url: %w", program, err)
	}
	return client, nil
}

func loadHTTPConfig(path string) (*commoncfg.HTTPClientConfig, error) {
	if path == "" {
		return &commoncfg.DefaultHTTPClientConfig, nil
	}
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := commoncfg.LoadHTTPConfig(string(data))
	if err != nil {
		return nil, err
	}
	cfg.SetDirectory(filepath.Dir(path))
	return cfg, nil
}

func parseMoment(text string, now time.Time) (time.Time, error) {
	if strings.EqualFold(text, "now") {
		return now, nil
	}
	if ago, err := model.ParseDuration(text); err == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("want a time such as 2026-01-31T09:00:00Z, 2026-01-31 or 14d, not %q", text)
}
