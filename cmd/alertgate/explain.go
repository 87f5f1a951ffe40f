package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/labeltext"
	"github.com/alertgate/alertgate/internal/offline/explain"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// alertSeparator can be no label, and means nothing to a shell.
const alertSeparator = "vs"

func explainCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("explain", "Show what would become of a new alert, or whether two would share an incident. Sends nothing.")
	file := cmd.Flag("config.file", "Configuration file. Without one, the defaults apply.").PlaceHolder("FILE").String()
	annotations := cmd.Flag("annotation", "An annotation. Repeatable.").Short('a').PlaceHolder("NAME=VALUE").Strings()
	receiver := cmd.Flag("receiver", "The Alertmanager receiver that the alert comes through, for routes with receivers.").PlaceHolder("NAME").String()
	output := cmd.Flag("output", "Format: text or json.").Short('o').Default("text").Enum("text", "json")
	words := cmd.Arg("labels", "Labels as NAME=VALUE, or an alert as JSON. Put the word "+alertSeparator+" between those of two alerts.").Required().Strings()

	return cmd, func(ctx context.Context, stdout, stderr io.Writer) error {
		cfg, err := config.LoadOrDefault(*file)
		if err != nil {
			return err
		}
		logger := slog.New(slog.NewTextHandler(stderr, nil))
		empty := engine.New(engine.Options{Config: cfg, Store: memory.New(), Now: time.Now, Logger: logger})
		answer, err := explainWords(ctx, explain.Explainer{Engine: empty, Logger: logger}, *receiver, *words, *annotations)
		if err != nil {
			return err
		}
		if *output == "json" {
			return client.WriteJSON(stdout, answer)
		}
		_, err = fmt.Fprint(stdout, answer)
		return err
	}
}

func explainWords(ctx context.Context, explainer explain.Explainer, receiver string, words, annotationWords []string) (fmt.Stringer, error) {
	annotations, err := readAnnotations(annotationWords)
	if err != nil {
		return nil, fmt.Errorf("--annotation: %w", err)
	}
	alerts := [][]string{words}
	if i := slices.Index(words, alertSeparator); i >= 0 {
		alerts = [][]string{words[:i], words[i+1:]}
	}
	explanations := make([]*explain.Explanation, len(alerts))
	for i, alert := range alerts {
		read, err := readWords(alert)
		if err != nil {
			return nil, fmt.Errorf("labels: %w", err)
		}
		if len(read.Labels) == 0 {
			return nil, errors.New("labels: each alert needs at least one that has a value")
		}
		given := explain.Alert{Receivers: read.Receivers, Muted: read.Muted, Labels: read.Labels, Annotations: read.Annotations.Merge(annotations)}
		if receiver != "" {
			given.Receivers = []string{receiver}
		}
		if explanations[i], err = explainer.Explain(ctx, given); err != nil {
			return nil, err
		}
	}
	if len(explanations) == 2 {
		return explain.Compare(explanations[0], explanations[1]), nil
	}
	return explanations[0], nil
}

// readWords reads each word on its own, since the shell has said where it ends.
func readWords(words []string) (labeltext.Alert, error) {
	all := labeltext.Alert{Labels: model.LabelSet{}, Annotations: model.LabelSet{}}
	for _, word := range words {
		alert, err := labeltext.ReadAlert(word)
		if err == nil {
			err = cmp.Or(labeltext.Add(all.Labels, alert.Labels), labeltext.Add(all.Annotations, alert.Annotations))
		}
		if errors.Is(err, labeltext.ErrTwice) {
			return all, fmt.Errorf("%w; to compare two alerts, put %s between their labels", err, alertSeparator)
		} else if err != nil {
			return all, err
		}
		all.Receivers, all.Muted = append(all.Receivers, alert.Receivers...), all.Muted || alert.Muted
	}
	return all, nil
}

func readAnnotations(words []string) (model.LabelSet, error) {
	all := model.LabelSet{}
	for _, word := range words {
		set, err := labeltext.ReadProse(word)
		if err = cmp.Or(err, labeltext.Add(all, set)); err != nil {
			return nil, err
		}
	}
	return all, nil
}
