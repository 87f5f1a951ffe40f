// Command alertgate sits between Alertmanager and the pager, and forwards one
// incident for each problem.
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/alertgate/alertgate/internal/offline/demo"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A command declares its flags, and returns its name and what runs it.
type command func(*kingpin.Application) (*kingpin.CmdClause, action)

type action func(ctx context.Context, stdout, stderr io.Writer) error

var commands = []command{serveCommand, checkConfigCommand, importCommand, replayCommand, explainCommand, testCommand, tuneCommand, reportCommand, demoCommand}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	cli := kingpin.New("alertgate", "Sits between Alertmanager and the pager, and forwards one incident for each problem.")
	if info, ok := debug.ReadBuildInfo(); ok && version.Version == "" {
		version.Version = info.Main.Version // built without the Makefile
	}
	cli.Version(version.Print("alertgate")).UsageWriter(stdout).ErrorWriter(stderr)
	cli.HelpFlag.Short('h')
	actions := map[string]action{}
	for _, declare := range commands {
		clause, action := declare(cli)
		actions[clause.FullCommand()] = action
	}
	maps.Copy(actions, incidentsCommands(cli))

	name, err := cli.Parse(args)
	if err != nil {
		cli.Errorf("%s; try --help", err)
		return exitUsage
	}
	if err := actions[name](ctx, stdout, stderr); err != nil {
		fmt.Fprintln(stderr, err)
		return exitFailure
	}
	return 0
}

func demoCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("demo", "Play a flap, a zone failure, a dead Prometheus and more on a temporary store, and serve the web page until interrupted. Sends nothing.")
	address := cmd.Flag("web.listen-address", "Loopback address to listen on. Port 0 takes any free one.").Default("127.0.0.1:0").TCP()
	return cmd, func(ctx context.Context, stdout, _ io.Writer) error {
		return demo.Run(ctx, *address, stdout)
	}
}
