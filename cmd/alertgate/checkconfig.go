package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/intake/alertmanager"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/configtest"
	"github.com/alertgate/alertgate/internal/output/delivery"
)

func checkConfigCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("check-config", "Check configuration files, and warn of what is legal but risky.")
	files := cmd.Arg("file", "Configuration files.").Required().Strings()
	alertmanagerFile := cmd.Flag("alertmanager.config", "An alertmanager.yml: fail if one of its receivers sends to alertgate, and would page nobody because no route names it.").PlaceHolder("FILE").String()

	return cmd, func(_ context.Context, stdout, _ io.Writer) error {
		var failures []error
		for _, file := range *files {
			failures = append(failures, checkConfig(file, *alertmanagerFile, stdout))
		}
		return errors.Join(failures...)
	}
}

func checkConfig(file, alertmanagerFile string, stdout io.Writer) error {
	cfg, err := config.Load(file)
	if err != nil {
		return err
	}
	// Building the senders reads their certificates, as serve would. It sends nothing.
	if _, err := delivery.NewDestinations(cfg.Destinations, nil, "", slog.New(slog.DiscardHandler)); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	if _, err := alertmanager.NewPlan(cfg); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, warning := range cfg.Warnings {
		fmt.Fprintln(stdout, "warning:", warning)
	}
	if alertmanagerFile != "" {
		am, err := amconfig.Load(alertmanagerFile)
		if err != nil {
			return err
		}
		if err := configtest.CheckReceivers(cfg, file, am); err != nil {
			return err
		}
	}
	fmt.Fprintf(stdout, "%s: OK\n", file)
	return nil
}

func testCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("test", "Run unit tests of a configuration on a virtual clock. Sends nothing.")
	files := cmd.Arg("file", "Test files.").Required().Strings()

	return cmd, func(ctx context.Context, stdout, _ io.Writer) error {
		var failures []error
		for _, file := range *files {
			failures = append(failures, configtest.Run(ctx, file, stdout))
		}
		return errors.Join(failures...)
	}
}
