package configtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/notification"
)

// The YAML keys in this file are promised to users.

type testFile struct {
	ConfigFile string         `yaml:"config_file"`
	Tests      list[testCase] `yaml:"tests"`
}

const noTests = "there are no tests; list at least one under tests"

func (f testFile) problem() string {
	switch {
	case len(f.Tests) == 0:
		return noTests
	case f.ConfigFile == "":
		return "config_file is missing; name the configuration to test"
	}
	return ""
}

type testCase struct {
	Name          string            `yaml:"name"`
	Until         *offset           `yaml:"until"`
	Alerts        list[timedAlert]  `yaml:"alerts"`
	Notifications list[expectation] `yaml:"notifications"`
}

func (c testCase) problem() string {
	switch {
	case c.Name == "":
		return "a test needs a name"
	case len(c.Alerts) == 0:
		return "a test needs alerts"
	}
	return ""
}

type timedAlert struct {
	At          *offset  `yaml:"at"`
	Fire        labelSet `yaml:"fire"`
	Resolve     labelSet `yaml:"resolve"`
	Annotations labelSet `yaml:"annotations"`
	RepeatEvery *offset  `yaml:"repeat_every"`
}

func (a timedAlert) problem() string {
	switch {
	case a.At == nil:
		return "an alert needs at, such as at: 0s"
	case (len(a.Fire) == 0) == (len(a.Resolve) == 0):
		return "an alert needs either fire or resolve, with its labels"
	case a.RepeatEvery != nil && len(a.Fire) == 0:
		return "repeat_every goes with fire, since a resolve is sent once"
	case a.RepeatEvery != nil && *a.RepeatEvery == 0:
		return "repeat_every must be above 0s; leave it out to fire once"
	}
	return ""
}

type expectation struct {
	At          *offset  `yaml:"at"`
	Destination string   `yaml:"destination"`
	Kind        word     `yaml:"kind"`
	Severity    severity `yaml:"severity"`
	Labels      labelSet `yaml:"labels"`
	Text        string   `yaml:"text"`
}

var kinds = []string{notification.Open.String(), notification.Escalate.String(), notification.Remind.String(), notification.Close.String(), notification.Notice.String()}

func (e expectation) problem() string {
	switch {
	case e.At == nil || e.Destination == "" || e.Kind == "":
		return "a notification needs at, destination and kind"
	case !slices.Contains(kinds, string(e.Kind)):
		return fmt.Sprintf("unknown kind %q; use %s", e.Kind, strings.Join(kinds, ", "))
	}
	return ""
}

// load returns an error with one line for each mistake.
func load(path string) (testFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return testFile{}, fmt.Errorf("read tests: %w", err)
	}
	var file *block[testFile]
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document *block[testFile]
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && file == nil:
			return testFile{}, locate(path, mistake(1, noTests))
		case errors.Is(err, io.EOF):
			return file.is, nil
		case err != nil:
			return testFile{}, locate(path, err)
		case document == nil: // a stray "---"
		case file != nil:
			return testFile{}, locate(path, mistake(document.line, "a second YAML document starts here; give it a file of its own"))
		default:
			file = document
		}
	}
}

// locate rewrites the library's "line N: text" as "path:N: text".
func locate(path string, err error) error {
	texts := []string{strings.TrimPrefix(err.Error(), "yaml: ") + " (invalid YAML)"}
	if typed, ok := errors.AsType[*yaml.TypeError](err); ok {
		texts = typed.Errors
	}
	located := make([]error, len(texts))
	for i, text := range texts {
		if rest, ok := strings.CutPrefix(text, "line "); ok {
			located[i] = fmt.Errorf("%s:%s", path, rest)
		} else {
			located[i] = fmt.Errorf("%s: %s", path, text)
		}
	}
	return errors.Join(located...)
}
