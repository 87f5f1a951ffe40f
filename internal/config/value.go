package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// value is a place in the file, which may hold nothing. Its readers record a
// mistake and return the default, so that reading goes on to find the others.
// They never quote what they could not read: it may be a misplaced secret.
type value struct {
	source *source
	path   string
	// line is the parent's if the key is not written.
	line int
	// node is nil if the key is not written, and never an alias.
	node *yaml.Node
}

func (v value) child(path string, node *yaml.Node) value {
	child := value{source: v.source, path: path, line: node.Line, node: node}
	if node.Kind == yaml.AliasNode {
		child.node = node.Alias
	}
	return child
}

// written reports whether the key is there, if only with a null.
func (v value) written() bool { return v.node != nil }

// present reports whether there is a value. A null stands for the default.
func (v value) present() bool { return v.written() && v.node.ShortTag() != "!!null" }

func (v value) is(kind yaml.Kind) bool { return v.present() && v.node.Kind == kind }

func (v value) errorf(format string, args ...any) {
	v.source.errors = append(v.source.errors, v.remark(format, args...))
}

func (v value) warnf(format string, args ...any) {
	v.source.warnings = append(v.source.warnings, v.remark(format, args...))
}

func (v value) remark(format string, args ...any) remark {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`)
	if v.path != "" {
		text = v.path + ": " + text
	}
	return remark{v.line, text}
}

// cleanly runs read, and reports whether it found no mistake. Checks that would
// only repeat one in other words depend on it.
func (v value) cleanly(read func()) bool {
	before := len(v.source.errors)
	read()
	return len(v.source.errors) == before
}

// items returns the elements of a list. A lone scalar is a list of one.
func (v value) items() []value {
	switch {
	case !v.present():
		return nil
	case v.is(yaml.ScalarNode):
		return []value{v}
	case !v.is(yaml.SequenceNode):
		v.errorf(`expected a list; start each item with "- "`)
		return nil
	}
	var items []value
	for i, node := range v.node.Content {
		item := v.child(fmt.Sprintf("%s[%d]", v.path, i), node)
		if !item.present() {
			item.errorf("this item is empty; fill it in or remove it")
			continue
		}
		items = append(items, item)
	}
	return items
}

func (v value) text(fallback string) string {
	if !v.present() {
		return fallback
	}
	if !v.is(yaml.ScalarNode) {
		v.errorf(`expected text; put quotes around a value that starts with { or [, or holds ": "`)
		return fallback
	}
	return v.node.Value
}

// name returns trimmed text that must not be empty. With no fallback it is required.
func (v value) name(fallback string) (name string) {
	if v.cleanly(func() { name = strings.TrimSpace(v.text(fallback)) }) && name == "" {
		if v.written() {
			v.errorf("must not be empty; give it a value, in quotes if it starts with #")
		} else {
			v.errorf("is required; add it")
		}
	}
	return name
}

// convert reads a scalar with parse, and reports that want was expected if that fails.
func convert[T any](v value, fallback T, want string, parse func(string) (T, bool)) T {
	if !v.present() {
		return fallback
	}
	if v.is(yaml.ScalarNode) {
		if result, ok := parse(strings.TrimSpace(v.node.Value)); ok {
			return result
		}
	}
	v.errorf("expected %s", want)
	return fallback
}

func (v value) boolean() bool {
	return convert(v, false, "true or false", func(text string) (result, ok bool) {
		// Decoding into a bool also takes YAML 1.1's yes, no, on and off.
		node := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}
		err := node.Decode(&result)
		return result, err == nil
	})
}

func (v value) positiveInt(fallback int) int {
	return convert(v, fallback, "a whole number of 1 or more, with no unit", func(text string) (int, bool) {
		// Read as a float, since Helm writes large numbers as 6.7108864e+07.
		number, err := strconv.ParseFloat(text, 64)
		return int(number), err == nil && number >= 1 && number <= 1<<53 && number == math.Trunc(number)
	})
}

func (v value) number(fallback float64) float64 {
	return convert(v, fallback, "a number that is not negative", func(text string) (float64, bool) {
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil && number >= 0 && !math.IsInf(number, 0)
	})
}

func (v value) duration(fallback time.Duration) time.Duration {
	return convert(v, fallback, "a duration such as 90s, 1h30m or 14d: whole numbers, each with a lower-case unit", func(text string) (time.Duration, bool) {
		d, err := model.ParseDuration(text)
		return time.Duration(d), err == nil
	})
}

func (v value) positiveDuration(fallback time.Duration) time.Duration {
	d := v.duration(fallback)
	if d == 0 {
		v.errorf("must be more than 0s; remove it to get %s", model.Duration(fallback))
		return fallback
	}
	return d
}

// choice reads one of choices, in any letter case.
func choice[T any](v value, fallback T, choices ...T) T {
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = fmt.Sprint(c)
	}
	return convert(v, fallback, "one of "+strings.Join(names, ", "), func(text string) (T, bool) {
		for i, name := range names {
			if strings.EqualFold(text, name) {
				return choices[i], true
			}
		}
		return fallback, false
	})
}
