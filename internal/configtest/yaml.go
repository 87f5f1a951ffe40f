package configtest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/routing"
)

// mistake is of the type after which the library goes on, so that all are reported at once.
func mistake(line int, format string, args ...any) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: ", line) + fmt.Sprintf(format, args...)}}
}

// block is a mapping that knows its line, and has no keys but those of T.
type block[T checker] struct {
	line int
	is   T
}

type checker interface {
	// problem is empty if the values make sense together.
	problem() string
}

func (b *block[T]) UnmarshalYAML(node *yaml.Node) error {
	var keys []string
	for field := range reflect.TypeFor[T]().Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	if node.Kind != yaml.MappingNode {
		return mistake(node.Line, "expected a mapping with keys among %s", strings.Join(keys, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; !slices.Contains(keys, key.Value) && key.ShortTag() != "!!merge" {
			return mistake(key.Line, "unknown key %q; use %s", key.Value, strings.Join(keys, ", "))
		}
	}
	b.line = node.Line
	if err := node.Decode(&b.is); err != nil {
		return err
	}
	if problem := b.is.problem(); problem != "" {
		return mistake(node.Line, "%s", problem)
	}
	return nil
}

// list is a sequence of blocks.
type list[T checker] []block[T]

func (l *list[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return mistake(node.Line, `expected a list; start each entry with "- "`)
	}
	return node.Decode((*[]block[T])(l))
}

// offset is a time, counted from the start of a case.
type offset time.Duration

func (o *offset) UnmarshalYAML(node *yaml.Node) error {
	d, err := model.ParseDuration(node.Value)
	if err != nil {
		return mistake(node.Line, "%q is not a duration such as 0s, 90s or 1h30m", node.Value)
	}
	*o = offset(d)
	return nil
}

func (o offset) String() string { return model.Duration(o).String() }

// labelSet holds no empty name or value, as in a webhook.
type labelSet model.LabelSet

func (set *labelSet) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return mistake(node.Line, "expected a mapping such as {name: value}")
	}
	var pairs map[string]*string
	if err := node.Decode(&pairs); err != nil {
		return err
	}
	*set = labelSet{}
	for name, value := range pairs {
		if value == nil {
			return mistake(node.Line, "%q has no value; write name: value, with a space after the colon", name)
		}
		if name != "" && *value != "" {
			(*set)[model.LabelName(name)] = model.LabelValue(*value)
		}
	}
	return nil
}

type severity routing.Severity

func (s *severity) UnmarshalYAML(node *yaml.Node) error {
	level, err := routing.ParseSeverity(node.Value)
	if err != nil {
		return mistake(node.Line, "%v", err)
	}
	*s = severity(level)
	return nil
}

// word is compared without case.
type word string

func (w *word) UnmarshalText(text []byte) error {
	*w = word(strings.ToLower(string(text)))
	return nil
}
