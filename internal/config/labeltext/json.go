package labeltext

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/prometheus/common/model"
)

var startsJSON = regexp.MustCompile(`^(?:\[\s*[{\]]|\{\s*"[^"]*"\s*:)`)

type object map[string]json.RawMessage

// holds reports whether the field is an object or a list, as opening says. A label of that name is a string.
func (o object) holds(name string, opening byte) bool {
	return len(o[name]) > 0 && o[name][0] == opening
}

func readJSON(text []byte) (Alert, error) {
	if text[0] == '[' {
		var list []json.RawMessage
		if err := json.Unmarshal(text, &list); err != nil {
			return Alert{}, fmt.Errorf("this is not whole JSON: %w", err)
		}
		if len(list) != 1 {
			return Alert{}, fmt.Errorf("this holds %d alerts; give one", len(list))
		}
		return readJSON(list[0])
	}
	var o object
	if err := json.Unmarshal(text, &o); err != nil {
		return Alert{}, fmt.Errorf("this is not whole JSON: %w", err)
	}
	var alert Alert
	var err error
	switch {
	case o.holds("alerts", '['):
		alert, err = readJSON(o["alerts"])
	case o.holds("labels", '{'):
		if alert.Labels, err = readSet(o["labels"]); err == nil {
			alert.Annotations, err = readSet(o["annotations"])
		}
	default:
		set, err := readSet(text)
		return Alert{Labels: set, Annotations: model.LabelSet{}}, err
	}
	if names := o.receivers(); len(names) > 0 {
		alert.Receivers = names
	}
	alert.Muted = alert.Muted || o.muted()
	return alert, err
}

// receivers are one string in a webhook body, and a list in Alertmanager's API.
func (o object) receivers() (names []string) {
	var name string
	if json.Unmarshal(o["receiver"], &name) == nil && name != "" {
		return []string{name}
	}
	var list []struct {
		Name string `json:"name"`
	}
	if json.Unmarshal(o["receivers"], &list) == nil {
		for _, receiver := range list {
			names = append(names, receiver.Name)
		}
	}
	return names
}

func (o object) muted() bool {
	var status struct {
		State string `json:"state"`
	}
	return json.Unmarshal(o["status"], &status) == nil && status.State == "suppressed"
}

func readSet(text json.RawMessage) (model.LabelSet, error) {
	var o object
	if len(text) > 0 && json.Unmarshal(text, &o) != nil {
		return nil, fmt.Errorf("%.80q is not an object of names and values", string(text))
	}
	set := model.LabelSet{}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		var value string
		if json.Unmarshal(o[name], &value) != nil {
			return nil, fmt.Errorf("the value of %.80q is not a string", name)
		}
		if value != "" {
			set[model.LabelName(name)] = model.LabelValue(value)
		}
	}
	return set, nil
}
