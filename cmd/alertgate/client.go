package main

import (
	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/client"
)

// A connector makes a client from the flags, once they are parsed.
type connector func() (*client.Client, error)

func clientFlags(cmd *kingpin.CmdClause) connector {
	address := cmd.Flag("url", "Where alertgate is reached.").Required().PlaceHolder("URL").String()
	tokenFile := cmd.Flag("token-file", "File with the admin token or, only to look, the read token.").PlaceHolder("FILE").String()
	return func() (*client.Client, error) { return client.New(*address, *tokenFile) }
}
