package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/history"
	"github.com/alertgate/alertgate/internal/replay"
)

func replayCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("replay", "Show what a configuration would have sent for past alerts. Sends nothing.")
	file := cmd.Flag("config.file", "Configuration file. Without one, the defaults apply.").PlaceHolder("FILE").String()
	against := cmd.Flag("against", "Configuration to compare with, such as the one in use: lists the pages that --config.file gains, loses and delays.").PlaceHolder("FILE").String()
	output := cmd.Flag("output", "Format: text or json.").Default("text").Enum("text", "json")
	newSource := historyFlags(cmd)

	return cmd, func(ctx context.Context, stdout, stderr io.Writer) error {
		source, err := newSource(stderr)
		if err != nil {
			return err
		}
		report, err := replayWith(ctx, source, *file, *against)
		if err != nil {
			return err
		}
		if *output == "json" {
			encoder := json.NewEncoder(stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		}
		_, err = io.WriteString(stdout, report.Text(*against))
		return err
	}
}

func replayWith(ctx context.Context, source history.Source, file, against string) (_ *replay.Report, err error) {
	cfg := config.Default()
	if file != "" {
		if cfg, err = config.Load(file); err != nil {
			return nil, err
		}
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
