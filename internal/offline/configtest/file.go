package configtest

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// The YAML keys in this file are promised to users.

type testFile struct {
	ConfigFile string
	Tests      []testCase
}

func readFile(b *strictyaml.Block) (f testFile, problem string) {
	f = testFile{b.Get("config_file").Text(""), readList(b.Get("tests"), readCase)}
	switch {
	case len(f.Tests) == 0:
		problem = "there are no tests; list at least one under tests"
	case f.ConfigFile == "":
		problem = "config_file is missing; name the configuration to test"
	}
	return f, problem
}

type testCase struct {
	source        strictyaml.Value
	Name          string
	Until         *offset
	Alerts        []timedAlert
	Notifications []expectation
}

func readCase(b *strictyaml.Block) (c testCase, problem string) {
	c = testCase{
		source: b.Value, Name: b.Get("name").Text(""), Until: readOffset(b.Get("until")),
		Alerts: readList(b.Get("alerts"), readAlert), Notifications: readList(b.Get("notifications"), readExpectation),
	}
	switch {
	case c.Name == "":
		problem = "a test needs a name"
	case len(c.Alerts) == 0:
		problem = "a test needs alerts"
	}
	return c, problem
}

type timedAlert struct {
	source                     strictyaml.Value
	Receiver                   string
	At, RepeatEvery            *offset
	Fire, Resolve, Annotations model.LabelSet
	// Action is set if the entry is what a person does, and no alert.
	Action *action
}

func readAlert(b *strictyaml.Block) (a timedAlert, problem string) {
	if act, problem := readAction(b); act != nil {
		a = timedAlert{source: b.Value, At: readOffset(b.Get("at")), Action: act}
		if a.At == nil {
			problem = "an action needs at, such as at: 5m"
		}
		return a, problem
	}
	a = timedAlert{
		source: b.Value, At: readOffset(b.Get("at")), Fire: readLabels(b.Get("fire")), Resolve: readLabels(b.Get("resolve")),
		Annotations: readLabels(b.Get("annotations")), RepeatEvery: readOffset(b.Get("repeat_every")), Receiver: b.Get("receiver").Text(""),
	}
	switch {
	case a.At == nil:
		problem = "an alert needs at, such as at: 0s"
	case (len(a.Fire) == 0) == (len(a.Resolve) == 0):
		problem = "an alert needs either fire or resolve, with its labels"
	case a.RepeatEvery != nil && len(a.Fire) == 0:
		problem = "repeat_every goes with fire, since a resolve is sent once"
	case a.RepeatEvery != nil && *a.RepeatEvery == 0:
		problem = "repeat_every must be above 0s; leave it out to fire once"
	}
	return a, problem
}

type expectation struct {
	source            strictyaml.Value
	At                *offset
	Destination, Text string
	Kind              notification.Kind
	Severity          routing.Severity
	Labels            model.LabelSet
}

func readExpectation(b *strictyaml.Block) (e expectation, problem string) {
	e = expectation{
		source: b.Value, At: readOffset(b.Get("at")), Destination: b.Get("destination").Text(""),
		Kind:     strictyaml.Choice(b.Get("kind"), 0, notification.Open, notification.Escalate, notification.Remind, notification.Close, notification.Notice, notification.Acknowledge),
		Severity: strictyaml.Choice(b.Get("severity"), 0, routing.Info, routing.Warning, routing.Error, routing.Critical),
		Labels:   readLabels(b.Get("labels")), Text: b.Get("text").Text(""),
	}
	if e.At == nil || e.Destination == "" || e.Kind == 0 {
		problem = "a notification needs at, destination and kind"
	}
	return e, problem
}

// readBlock reports the problem that read returns only if the block has no other
// mistake, since that would often be its cause.
func readBlock[T any](v strictyaml.Value, read func(*strictyaml.Block) (T, string)) (result T) {
	var problem string
	if v.Cleanly(func() {
		b := v.Block()
		result, problem = read(b)
		b.RefuseUnknown()
	}) && problem != "" {
		v.Errorf("%s", problem)
	}
	return result
}

func readList[T any](v strictyaml.Value, read func(*strictyaml.Block) (T, string)) (list []T) {
	for _, item := range v.Items() {
		list = append(list, readBlock(item, read))
	}
	return list
}

// offset is a time, counted from the start of a case.
type offset time.Duration

func (o offset) String() string { return model.Duration(o).String() }

func readOffset(v strictyaml.Value) *offset {
	if !v.Present() {
		return nil
	}
	return new(offset(v.Duration(0)))
}

// readLabels leaves out empty names and values, as a webhook does.
func readLabels(v strictyaml.Value) model.LabelSet {
	if !v.Present() {
		return nil
	}
	b, set := v.Block(), model.LabelSet{}
	for _, name := range b.Keys {
		if value := b.Get(name); !value.Present() {
			v.Errorf("%q has no value; write name: value, with a space after the colon", name)
		} else if text := value.Text(""); name != "" && text != "" {
			set[model.LabelName(name)] = model.LabelValue(text)
		}
	}
	return set
}
