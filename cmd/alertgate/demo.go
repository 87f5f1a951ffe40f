package main

import (
	"context"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/demo"
)

func demoCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("demo", "Play a storm, a flap and an escalation on a temporary store, and serve the web page until interrupted. Sends nothing.")
	address := cmd.Flag("web.listen-address", "Loopback address to listen on. Port 0 takes any free one.").Default("127.0.0.1:0").TCP()
	return cmd, func(ctx context.Context, stdout, _ io.Writer) error {
		return demo.Run(ctx, *address, stdout)
	}
}
