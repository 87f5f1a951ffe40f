package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/server/report"
)

const reportTimeout = time.Minute

func reportCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("report", "Print what a running alertgate has paged and posted, and what to change.")
	base := cmd.Flag("url", "Where alertgate is reached.").Required().PlaceHolder("URL").String()
	tokenFile := cmd.Flag("token-file", "File with the admin token.").PlaceHolder("FILE").String()
	since := cmd.Flag("since", "Start: a duration before the end, a date, or an RFC 3339 time.").Default("7d").String()
	until := cmd.Flag("until", "End: a duration before now, a date, or an RFC 3339 time. The default is now.").String()
	by := cmd.Flag("by", "One row for each rule, destination, or value of a field or label.").Default("rule").String()
	zone := cmd.Flag("tz", "Time zone of dates and nights, such as Europe/London.").Default("UTC").String()
	filters := cmd.Flag("filter", "Matchers that an episode's labels must meet. Repeatable.").PlaceHolder("MATCHERS").Strings()
	output := cmd.Flag("output", "Format: text, json or csv.").Short('o').Default("text").Enum("text", "json", "csv")

	return cmd, func(ctx context.Context, stdout, _ io.Writer) error {
		address, err := url.Parse(*base)
		if err != nil || address.Host == "" {
			return errors.New("--url: want an address such as http://127.0.0.1:9797")
		}
		address = address.JoinPath("api/v1/report")
		address.RawQuery = url.Values{"since": {*since}, "until": {*until}, "by": {*by}, "tz": {*zone}, "filter": *filters}.Encode()
		answer, err := fetchReport(ctx, address, *tokenFile)
		switch {
		case err != nil:
			return err
		case *output == "csv":
			return answer.WriteCSV(stdout)
		case *output == "json":
			encoder := json.NewEncoder(stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(answer)
		}
		return answer.WriteText(stdout)
	}
}

func fetchReport(ctx context.Context, address *url.URL, tokenFile string) (*report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if tokenFile != "" {
		token, err := strictyaml.ReadFile(tokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(strings.TrimPrefix(string(token), "\uFEFF")))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var reply struct {
		report.Report
		Error string `json:"error"`
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("alertgate wants its admin token; give a file that holds it with --token-file")
	case reply.Error != "":
		return nil, fmt.Errorf("alertgate answered %d: %s", response.StatusCode, report.Printable(reply.Error))
	case response.StatusCode != http.StatusOK || err != nil || reply.Rows == nil:
		return nil, fmt.Errorf("%s answered %d with no report; check --url", address.Host, response.StatusCode)
	}
	return &reply.Report, nil
}
