// Package labeltext reads labels and searches as people type and paste them.
// What it cannot understand, it refuses with an error that names the part.
package labeltext

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
)

// MaxBytes is the longest text that is read.
const MaxBytes = 256 << 10

// Alert is a pasted alert. Its sets are never nil, and leave out empty values, as the webhook does.
type Alert struct {
	Labels, Annotations model.LabelSet
	// Receivers are those of Alertmanager that the text names.
	Receivers []string
	// Muted says that Alertmanager listed it as silenced, inhibited or muted.
	Muted bool
}

// Search is plain words and matchers, all of which must hold.
type Search struct {
	Words    []string
	Matchers labels.Matchers
}

// ReadAlert reads name=value pairs, a series of ALERTS, a list from a notification,
// or JSON: labels, one alert, or a list or webhook body that holds one alert.
func ReadAlert(text string) (Alert, error) {
	text, err := clean(text)
	if err != nil {
		return Alert{}, err
	}
	if startsJSON.MatchString(text) {
		return readJSON([]byte(text))
	}
	terms, err := scan(text, false)
	if err != nil {
		return Alert{}, err
	}
	alert := Alert{Labels: model.LabelSet{}, Annotations: model.LabelSet{}}
	for _, t := range terms {
		set := alert.Labels
		if t.annotation {
			set = alert.Annotations
		}
		if t.name == "" {
			return Alert{}, fmt.Errorf("%.80q is not of the form name=value; a value with spaces needs quotes", t.value)
		}
		if t.match != labels.MatchEqual {
			return Alert{}, fmt.Errorf("%.80q is not of the form name=value: %s is for matching, and an alert has plain values", t.name+t.match.String()+t.value, t.match)
		}
		if err := Add(set, model.LabelSet{model.LabelName(t.name): model.LabelValue(t.value)}); err != nil {
			return Alert{}, err
		}
	}
	return alert, nil
}

// ReadAnnotations reads what ReadAlert does. Pairs that nothing marks as labels are annotations.
func ReadAnnotations(text string) (model.LabelSet, error) {
	alert, err := ReadAlert(text)
	if len(alert.Annotations) > 0 {
		return alert.Annotations, err
	}
	return alert.Labels, err
}

// ReadProse reads one name=value whose value is free text, and so is never split
// into pairs. Text of any other shape is left to ReadAnnotations.
func ReadProse(text string) (model.LabelSet, error) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	key, value, found := strings.Cut(text, "=")
	if !found || key == "" || name.FindString(key) != key {
		return ReadAnnotations(text)
	}
	s := scanner{rest: value}
	if inner, quoted, _ := s.quoted(); quoted && s.rest == "" {
		value = inner
	}
	return model.LabelSet{model.LabelName(key): model.LabelValue(value)}, nil
}

// ErrTwice is wrapped by the error for a name that has two values.
var ErrTwice = errors.New("is given twice")

// Add copies the pairs that have a value into set, and refuses a name that set has.
func Add(set, pairs model.LabelSet) error {
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if _, given := set[name]; given {
			return fmt.Errorf("%.80q %w", name, ErrTwice)
		}
		if pairs[name] != "" {
			set[name] = pairs[name]
		}
	}
	return nil
}

// ReadSearch reads plain words, quoted phrases and matchers, or an alert, whose labels it then looks for.
func ReadSearch(text string) (Search, error) {
	text, err := clean(text)
	if err != nil {
		return Search{}, err
	}
	var search Search
	if startsJSON.MatchString(text) {
		alert, err := readJSON([]byte(text))
		for _, name := range slices.Sorted(maps.Keys(alert.Labels)) {
			search.Matchers = append(search.Matchers, &labels.Matcher{Name: string(name), Value: string(alert.Labels[name])})
		}
		return search, err
	}
	terms, err := scan(text, true)
	if err != nil {
		return Search{}, err
	}
	hasMatchers := slices.ContainsFunc(terms, func(t term) bool { return t.name != "" })
	for _, t := range terms {
		switch word := strings.ToLower(t.value); {
		case t.name != "" && !t.annotation:
			matcher, err := labels.NewMatcher(t.match, t.name, t.value)
			if err != nil {
				return Search{}, fmt.Errorf("invalid matcher for %.80q: %w", t.name, err)
			}
			search.Matchers = append(search.Matchers, matcher)
		case t.quoted || !hasMatchers:
			search.Words = append(search.Words, t.value)
		case word == "or" || word == "not" || word == "||":
			return Search{}, fmt.Errorf(`%q is not understood: write name=~"a|b" or name!="a", or quote the word to look for it`, t.value)
		case word != "and" && word != "&&":
			search.Words = append(search.Words, t.value)
		}
	}
	return search, nil
}

// IsProse reports whether a search is not wholly matchers, so that any name=value
// in it may be part of a sentence. It need not be one that ReadSearch can read.
func IsProse(text string) bool {
	text, err := clean(text)
	if err != nil || startsJSON.MatchString(text) {
		return false
	}
	terms, _ := scan(text, true)
	return slices.ContainsFunc(terms, func(t term) bool {
		return t.name == "" && !slices.Contains([]string{"and", "or", "not", "&&", "||"}, strings.ToLower(t.value))
	})
}

var invisible = strings.NewReplacer("\uFEFF", "", "\u200B", "", "\u00A0", " ", "\r\n", "\n")

func clean(text string) (string, error) {
	if len(text) > MaxBytes {
		return "", fmt.Errorf("the text is over %d bytes", MaxBytes)
	}
	return strings.TrimSpace(invisible.Replace(strings.ToValidUTF8(text, "\uFFFD"))), nil
}
