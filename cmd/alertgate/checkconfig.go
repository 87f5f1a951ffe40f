package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/alertmanager"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/configtest"
	"github.com/alertgate/alertgate/internal/delivery"
)

func checkConfigCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("check-config", "Check configuration files, and warn of what is legal but risky.")
	files := cmd.Arg("file", "Configuration files.").Required().Strings()

	return cmd, func(_ context.Context, stdout, _ io.Writer) error {
		var failures []error
		for _, file := range *files {
			failures = append(failures, checkConfig(file, stdout))
		}
		return errors.Join(failures...)
	}
}

func checkConfig(file string, stdout io.Writer) error {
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
	if gains := possibleGains(file); len(gains) > 0 {
		fmt.Fprintf(stdout, "hint: %s could gain from these route keys: %s. See configs/alertgate.yml.\n", file, strings.Join(gains, ", "))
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

// writtenRoute is a route as the file has it. A loaded one cannot tell a setting
// that was turned off on purpose from one that was left out.
type writtenRoute struct {
	Routes []writtenRoute       `yaml:"routes"`
	Keys   map[string]yaml.Node `yaml:",inline"`
}

func (r writtenRoute) sets(key string) bool {
	_, found := r.Keys[key]
	return found || slices.ContainsFunc(r.Routes, func(child writtenRoute) bool { return child.sets(key) })
}

// possibleGains describes the quiet settings that no route of a valid file mentions.
func possibleGains(file string) []string {
	var written struct{ Route writtenRoute }
	if data, err := os.ReadFile(file); err != nil || yaml.Unmarshal(data, &written) != nil {
		return nil // a hint is not worth failing the check
	}
	var gains []string
	for _, setting := range []struct{ key, gain string }{
		{"storm", "one page for a burst"},
		{"max_resolve_after", "fewer pages for a flap"},
		{"news_after", "names alerts that join"},
		{"spread", "pages when an incident grows"},
	} {
		if !written.Route.sets(setting.key) {
			gains = append(gains, setting.key+" ("+setting.gain+")")
		}
	}
	return gains
}
