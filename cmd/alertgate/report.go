package main

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/server/report"
)

func reportCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("report", "Print what a running alertgate has paged and posted, and what to change.")
	connect := clientFlags(cmd)
	since := cmd.Flag("since", "Start: a duration before the end, a date, or an RFC 3339 time.").Default("7d").String()
	until := cmd.Flag("until", "End: a duration before now, a date, or an RFC 3339 time. The default is now.").String()
	by := cmd.Flag("by", "One row for each rule, destination, or value of a field or label.").Default("rule").String()
	zone := cmd.Flag("tz", "Time zone of dates and nights, such as Europe/London.").Default("UTC").String()
	filters := cmd.Flag("filter", "Matchers that an episode's labels must meet. Repeatable.").PlaceHolder("MATCHERS").Strings()
	output := cmd.Flag("output", "Format: text, json or csv.").Short('o').Default("text").Enum("text", "json", "csv")

	return cmd, func(ctx context.Context, stdout, _ io.Writer) error {
		api, err := connect()
		if err != nil {
			return err
		}
		query := url.Values{"since": {*since}, "until": {*until}, "by": {*by}, "tz": {*zone}, "filter": *filters}
		answer, err := client.Get[report.Report](ctx, api, "report", query)
		switch {
		case err != nil:
			return err
		case answer.Rows == nil:
			return errors.New("the answer has no report; check --url")
		case *output == "csv":
			return answer.WriteCSV(stdout)
		case *output == "json":
			return client.WriteJSON(stdout, answer)
		}
		return answer.WriteText(stdout)
	}
}
