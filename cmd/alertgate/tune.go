package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/offline/tune"
)

func tuneCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("tune", "Try timer settings for each rule on past alerts, and recommend those that page least. Sends nothing.")
	configFile := cmd.Flag("config.file", "Configuration to start from. Without one, the defaults apply.").PlaceHolder("FILE").String()
	alertmanager := alertmanagerFlags(cmd, "play the history through its routes and timers first. Without --config.file, start from what import would make of it.")
	options := tuneFlags(cmd)
	output := cmd.Flag("output", "text: the report and the overrides to add. yaml: the whole new config, with the report on stderr.").Short('o').Default("text").Enum("text", "yaml")
	htmlFile := cmd.Flag("html", "Also write the report, with charts, as one HTML file.").PlaceHolder("FILE").String()
	openHistory := historyFlags(cmd)

	return cmd, func(ctx context.Context, stdout, stderr io.Writer) error {
		if alertmanager.given() && *configFile == "" && *output == "yaml" {
			return errors.New("--output=yaml would print Alertmanager's secrets; run import, and give its alertgate.yml as --config.file")
		}
		var (
			err           error
			groupInterval = amconfig.DefaultGroupInterval
			migration     replay.Migration
			data          []byte
			name          = *configFile
		)
		if alertmanager.given() {
			if migration, data, err = planMigration(ctx, alertmanager, stderr); err != nil {
				return err
			}
			name, groupInterval = cmp.Or(name, replay.ImportedName), migration.LongestGroupInterval()
		}
		opts, err := options(groupInterval)
		if err != nil {
			return err
		}
		if *configFile != "" {
			if data, err = strictyaml.ReadFile(*configFile); err != nil {
				return fmt.Errorf("read config: %w", err)
			}
		}
		doc, err := tune.Parse(data, name, filepath.Dir(*configFile))
		if err != nil {
			return err
		}
		source, err := openHistory(stderr)
		if err != nil {
			return err
		}
		if alertmanager.given() {
			source = migration.Webhooks(source)
		}
		opts.Searching = func() { fmt.Fprintln(stderr, "Replaying the history under each setting...") }
		report, err := tune.Run(ctx, doc, source, opts)
		if err != nil {
			return err
		}
		return errors.Join(printTuning(report, *output == "yaml", stdout, stderr), writeTuningPage(report, *htmlFile))
	}
}

// tuneFlags declares the limits. The function that it returns is called after parsing.
func tuneFlags(cmd *kingpin.CmdClause) func(groupInterval time.Duration) (tune.Options, error) {
	var (
		opts                      = tune.Options{HeldBack: 1.0 / 3}
		delay, unnamed            time.Duration
		hasDelay, hasUnpaged      bool
		hasUnnamed, hasMaxResolve bool
		hasGroupInterval          bool
		durationOf                = func(d *time.Duration) kingpin.Value { return (*model.Duration)(d) }
	)
	cmd.Flag("max-delay", "The longest that a problem may wait for its page. Default: the root's max_hold, or the rule's longest delay now if that is more.").
		PlaceHolder("DURATION").IsSetByUser(&hasDelay).SetValue(durationOf(&delay))
	unpaged := cmd.Flag("max-never-paged", "How many problems of each rule may clear with nobody told. Default: as many as now.").
		PlaceHolder("N").IsSetByUser(&hasUnpaged).Int()
	cmd.Flag("max-unnamed", "The longest that a new member of an open incident or a storm may fire before it is named. Default: the root's max_hold, or as long as now if that is more.").
		PlaceHolder("DURATION").IsSetByUser(&hasUnnamed).SetValue(durationOf(&unnamed))
	cmd.Flag("max-resolve-after", "The longest resolve_after to try: how late an incident may close. If set, it also bounds max_resolve_after, which is otherwise tried up to 1h.").
		Default("30m").IsSetByUser(&hasMaxResolve).SetValue(durationOf(&opts.MaxResolveAfter))
	cmd.Flag("max-cooldown", "The longest cooldown to try: how late a new member of an open incident may be announced.").Default("4h").SetValue(durationOf(&opts.MaxCooldown))
	cmd.Flag("max-wait", "Also try a wait at pagers, up to this long and on strict routes too, for rules whose pages mostly clear by themselves. Chat is still told at once.").
		PlaceHolder("DURATION").SetValue(durationOf(&opts.MaxWait))
	cmd.Flag("group-interval", "Alertmanager's group_interval. Only a longer resolve_after or wait is tried. Default: 5m, or the longest in --alertmanager.config that leads to alertgate.").
		PlaceHolder("DURATION").IsSetByUser(&hasGroupInterval).SetValue(durationOf(&opts.GroupInterval))
	cmd.Flag("relax-strict-routes", "Also raise the timers of routes that hold nothing, or have a shorter timer than the root, and let criticals be held.").BoolVar(&opts.RelaxStrict)
	label := cmd.Flag("rule-label", "The label that names a rule. Each rule gets timers of its own.").Default(model.AlertNameLabel).String()

	return func(groupInterval time.Duration) (tune.Options, error) {
		if opts.RuleLabel = model.LabelName(*label); !model.UTF8Validation.IsValidLabelName(*label) {
			return opts, errors.New("--rule-label: want the name of a label")
		}
		if *unpaged < 0 {
			return opts, errors.New("--max-never-paged must be 0 or more")
		}
		if !hasGroupInterval {
			opts.GroupInterval = groupInterval
		}
		if opts.MaxWait > 0 && opts.MaxWait <= opts.GroupInterval {
			return opts, fmt.Errorf("--max-wait must be above Alertmanager's group_interval of %s, or a resolve comes too late to save a page; raise it, or give your --group-interval", model.Duration(opts.GroupInterval))
		}
		if hasDelay {
			opts.MaxDelay = &delay
		}
		if hasUnnamed {
			opts.MaxUnnamed = &unnamed
		}
		if opts.MaxFlapping = time.Hour; hasMaxResolve {
			opts.MaxFlapping = opts.MaxResolveAfter
		}
		if hasUnpaged {
			opts.MaxUnpaged = unpaged
		}
		return opts, nil
	}
}

func printTuning(report *tune.Report, wholeConfig bool, stdout, stderr io.Writer) error {
	reportTo, rest := stdout, "\nNothing to change.\n"
	if wholeConfig {
		reportTo, rest = stderr, report.Config
	} else if report.Overrides != "" {
		rest = "\n# Add these to your config, after any overrides that it has. --output=yaml prints the whole file.\n" + report.Overrides
	}
	if err := report.WriteText(reportTo); err != nil {
		return err
	}
	_, err := io.WriteString(stdout, rest)
	return err
}

func writeTuningPage(report *tune.Report, path string) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
