package main

import (
	"context"
	"errors"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/configtest"
)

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
