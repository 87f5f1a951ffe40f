package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/engine"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/alertmanager/matcher/parse"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/explain"
	"github.com/alertgate/alertgate/internal/store/memory"
)

// alertSeparator can be no label, and means nothing to a shell.
const alertSeparator = "vs"

func explainCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("explain", "Show what would become of a new alert, or whether two would share an incident. Sends nothing.")
	file := cmd.Flag("config.file", "Configuration file. Without one, the defaults apply.").PlaceHolder("FILE").String()
	annotations := cmd.Flag("annotation", "An annotation. Repeatable.").Short('a').PlaceHolder("NAME=VALUE").Strings()
	receiver := cmd.Flag("receiver", "The Alertmanager receiver that the alert comes through, for routes with receivers.").PlaceHolder("NAME").String()
	output := cmd.Flag("output", "Format: text or json.").Short('o').Default("text").Enum("text", "json")
	words := cmd.Arg("labels", "Labels as NAME=VALUE. Put the word "+alertSeparator+" between those of two alerts.").Required().Strings()

	return cmd, func(ctx context.Context, stdout, stderr io.Writer) (err error) {
		cfg := config.Default()
		if *file != "" {
			if cfg, err = config.Load(*file); err != nil {
				return err
			}
		}
		logger := slog.New(slog.NewTextHandler(stderr, nil))
		empty := engine.New(engine.Options{Config: cfg, Store: memory.New(), Now: time.Now, Logger: logger})
		answer, err := explainWords(ctx, explain.Explainer{Engine: empty, Logger: logger}, *receiver, *words, *annotations)
		if err != nil {
			return err
		}
		if *output == "json" {
			encoder := json.NewEncoder(stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(answer)
		}
		_, err = fmt.Fprint(stdout, answer)
		return err
	}
}

func explainWords(ctx context.Context, explainer explain.Explainer, receiver string, words, annotationWords []string) (fmt.Stringer, error) {
	annotations, err := parsePairs(annotationWords)
	if err != nil {
		return nil, fmt.Errorf("--annotation: %w", err)
	}
	alerts := [][]string{words}
	if i := slices.Index(words, alertSeparator); i >= 0 {
		alerts = [][]string{words[:i], words[i+1:]}
	}
	explanations := make([]*explain.Explanation, len(alerts))
	for i, alert := range alerts {
		set, err := parsePairs(alert)
		if err != nil {
			return nil, fmt.Errorf("labels: %w", err)
		}
		if len(set) == 0 {
			return nil, errors.New("labels: each alert needs at least one that has a value")
		}
		if explanations[i], err = explainer.Explain(ctx, explain.Alert{Receiver: receiver, Labels: set, Annotations: annotations}); err != nil {
			return nil, err
		}
	}
	if len(explanations) == 2 {
		return explain.Compare(explanations[0], explanations[1]), nil
	}
	return explanations[0], nil
}

// parsePairs leaves out empty values, as the webhook does.
func parsePairs(words []string) (model.LabelSet, error) {
	set := model.LabelSet{}
	for _, word := range words {
		pairs, err := pairsIn(strings.ToValidUTF8(word, "\uFFFD"))
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			name := model.LabelName(pair.Name)
			if _, given := set[name]; given {
				return nil, fmt.Errorf("%q is given twice; to compare two alerts, put %s between their labels", name, alertSeparator)
			}
			if pair.Value != "" {
				set[name] = model.LabelValue(pair.Value)
			}
		}
	}
	return set, nil
}

// pairsIn reads name=value, name="value", or a set in braces as Prometheus shows it.
func pairsIn(word string) (labels.Matchers, error) {
	if strings.HasPrefix(word, "{") {
		pairs, err := parse.Matchers(word)
		if err != nil || slices.ContainsFunc(pairs, func(m *labels.Matcher) bool { return m.Type != labels.MatchEqual }) {
			return nil, fmt.Errorf(`%q is not of the form {name="value", ...}`, word)
		}
		return pairs, nil
	}
	name, value, found := strings.Cut(word, "=")
	if !found || name == "" {
		return nil, fmt.Errorf("%q is not of the form name=value", word)
	}
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		value = unquoted
	}
	return labels.Matchers{{Name: name, Value: value}}, nil
}
