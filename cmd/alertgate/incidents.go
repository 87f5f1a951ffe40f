package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/client/incidents"
	"github.com/alertgate/alertgate/internal/core/incident"
)

// incidentsCommands returns what runs each subcommand, by its full name.
func incidentsCommands(cli *kingpin.Application) map[string]action {
	parent := cli.Command("incidents", "List and answer the incidents of a running alertgate.")
	list := parent.Command("list", "List the incidents that have not closed, the worst first.")
	actions := map[string]action{list.FullCommand(): listIncidents(list)}
	for _, c := range []struct {
		verb incident.Verb
		help string
	}{
		{incident.Acknowledge, "Say that someone is on the incidents that match."},
		{incident.Snooze, "Keep the incidents that match quiet for a while."},
		{incident.Close, "Close the incidents that match. An alert that still fires comes back."},
	} {
		cmd := parent.Command(string(c.verb), c.help)
		actions[cmd.FullCommand()] = actOnIncidents(cmd, c.verb)
	}
	return actions
}

// selection is the flags and arguments that every subcommand has.
type selection struct {
	connect  connector
	output   *string
	matchers *[]string
}

func selectionFlags(cmd *kingpin.CmdClause) selection {
	return selection{
		connect:  clientFlags(cmd),
		output:   cmd.Flag("output", "Format: text or json.").Short('o').Default("text").Enum("text", "json"),
		matchers: cmd.Arg("matcher", "Such as team=payments, or a fingerprint. All must hold.").Strings(),
	}
}

func (s selection) find(ctx context.Context) (*client.Client, []*incidents.Incident, error) {
	api, err := s.connect()
	if err != nil {
		return nil, nil, err
	}
	found, err := incidents.Find(ctx, api, *s.matchers)
	return api, found, err
}

func listIncidents(cmd *kingpin.CmdClause) action {
	chosen := selectionFlags(cmd)
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		switch _, found, err := chosen.find(ctx); {
		case err != nil:
			return err
		case *chosen.output == "json":
			return client.WriteJSON(stdout, incidents.List{Incidents: found})
		case len(found) == 0:
			fmt.Fprintln(stderr, incidents.NoMatch)
			return nil
		default:
			return incidents.WriteTable(stdout, found)
		}
	}
}

func actOnIncidents(cmd *kingpin.CmdClause, verb incident.Verb) action {
	chosen, act := selectionFlags(cmd), incidents.Action{Verb: verb}
	yes := cmd.Flag("yes", "Do not ask before acting on more than one incident.").Short('y').Bool()
	cmd.Flag("by", "The name to record.").Envar("USER").PlaceHolder("NAME").StringVar(&act.By)
	if verb == incident.Snooze {
		cmd.Flag("for", "How long, such as 30m or 2d.").Required().PlaceHolder("DURATION").SetValue(&act.For)
	}
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if verb == incident.Snooze && act.For == 0 {
			return errors.New("--for: want a length above 0s")
		}
		api, found, err := chosen.find(ctx)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return fmt.Errorf("nothing to %s. %s", verb, incidents.NoMatch)
		}
		found, spared := incidents.SpareStorms(found, *chosen.matchers)
		for _, page := range spared {
			fmt.Fprintf(stderr, "Left out the storm page %q, which may hold incidents that do not match. To %s all of it, give its fingerprint.\n", page.Fingerprint, verb)
		}
		if len(found) == 0 {
			return errors.New("nothing was changed")
		}
		// A storm page stands for many incidents.
		if !*yes && (len(found) > 1 || found[0].Storm) {
			if err := confirm(ctx, stderr, verb, found); err != nil {
				return err
			}
		}
		var results []incidents.Result
		failed := 0
		for result := range act.Apply(ctx, api, found) {
			results = append(results, result)
			if result.Error != "" {
				failed++
				fmt.Fprintln(stderr, result)
			} else if *chosen.output == "text" {
				fmt.Fprintln(stdout, result)
			}
		}
		if *chosen.output == "json" {
			err = client.WriteJSON(stdout, map[string][]incidents.Result{"results": results})
		}
		if failed > 0 {
			return errors.Join(err, fmt.Errorf("%s failed for %d of %d", verb, failed, len(found)))
		}
		return err
	}
}

// confirm returns nil only if a person at a terminal says yes.
func confirm(ctx context.Context, stderr io.Writer, verb incident.Verb, found []*incidents.Incident) error {
	if err := incidents.WriteTable(stderr, found); err != nil {
		return err
	}
	what := fmt.Sprintf("%s these %d incidents", verb, len(found))
	if len(found) == 1 {
		what = fmt.Sprintf("%s this storm page", verb)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("nothing was changed: there is no terminal to ask at; add --yes to %s", what)
	}
	fmt.Fprintf(stderr, "Do you want to %s? [y/N] ", what)
	typed := make(chan string, 1)
	go func() { // an interrupt ends ctx, but not the read
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
