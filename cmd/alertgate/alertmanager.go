package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/amstatus"
)

// alertmanagerSource is where Alertmanager's config comes from: a file, or the running program.
type alertmanagerSource struct {
	file, url, httpConfigFile string
	running                   []byte // once it has been fetched
}

func alertmanagerFlags(cmd *kingpin.CmdClause, purpose string) *alertmanagerSource {
	var s alertmanagerSource
	cmd.Flag("alertmanager.config", "An alertmanager.yml: "+purpose).PlaceHolder("FILE").StringVar(&s.file)
	cmd.Flag("alertmanager.url", "Like --alertmanager.config, with the config that this Alertmanager is running.").PlaceHolder("URL").StringVar(&s.url)
	cmd.Flag("alertmanager.http-config.file", "Credentials, TLS and headers for --alertmanager.url, in the format of Prometheus's http_config.").PlaceHolder("FILE").StringVar(&s.httpConfigFile)
	return &s
}

func (s *alertmanagerSource) given() bool { return s.file != "" || s.url != "" }

func (s *alertmanagerSource) load(ctx context.Context) (*amconfig.Config, error) {
	switch {
	case s.url == "":
		return amconfig.Load(s.file)
	case s.file != "":
		return nil, errors.New("give --alertmanager.config or --alertmanager.url, not both")
	case s.running == nil:
		client, err := newAPIClient("alertmanager", s.url, s.httpConfigFile)
		if err != nil {
			return nil, err
		}
		if s.running, err = amstatus.Fetch(ctx, client); err != nil {
			return nil, fmt.Errorf("--alertmanager.url: %w", err)
		}
	}
	return amconfig.Parse(s.running, "the running config", ".")
}
