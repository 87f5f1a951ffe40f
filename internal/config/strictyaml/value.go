package strictyaml

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// Value is a place in the file, which may hold nothing. Its readers record a
// mistake and return the default, so that reading goes on to find the others.
// They never quote what they could not read: it may be a misplaced secret.
type Value struct {
	file *File
	path string
	// Line is the parent's if the key is not written.
	Line int
	// Node is nil if the key is not written, and never an alias.
	Node *yaml.Node
}

func (v Value) child(path string, node *yaml.Node) Value {
	child := Value{file: v.file, path: path, Line: node.Line, Node: node}
	if node.Kind == yaml.AliasNode {
		child.Node = node.Alias
	}
	return child
}

// Written reports whether the key is there, if only with a null.
func (v Value) Written() bool { return v.Node != nil }

// Present reports whether there is a value. A null stands for the default.
func (v Value) Present() bool { return v.Written() && v.Node.ShortTag() != "!!null" }

// Is reports whether there is a value of this kind.
func (v Value) Is(kind yaml.Kind) bool { return v.Present() && v.Node.Kind == kind }

// Errorf records a mistake at v. Say what is wrong, then "; " and the remedy.
func (v Value) Errorf(format string, args ...any) {
	v.file.errors = append(v.file.errors, v.remark(format, args...))
}

// Warnf records something legal but risky at v.
func (v Value) Warnf(format string, args ...any) {
	v.file.warnings = append(v.file.warnings, v.remark(format, args...))
}

func (v Value) remark(format string, args ...any) remark {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`)
	if v.path != "" {
		text = v.path + ": " + text
	}
	return remark{v.Line, text}
}

// Cleanly runs read, and reports whether it found no mistake. Use it to skip
// checks that would report the same mistake again.
func (v Value) Cleanly(read func()) bool {
	before := len(v.file.errors)
	read()
	return len(v.file.errors) == before
}

// Items returns the elements of a list. A lone scalar is a list of one.
func (v Value) Items() []Value {
	switch {
	case !v.Present():
		return nil
	case v.Is(yaml.ScalarNode):
		return []Value{v}
	case !v.Is(yaml.SequenceNode):
		v.Errorf(`expected a list; start each item with "- "`)
		return nil
	}
	var items []Value
	for i, node := range v.Node.Content {
		item := v.child(fmt.Sprintf("%s[%d]", v.path, i), node)
		if item.Present() {
			items = append(items, item)
		} else if !v.file.Lax {
			item.Errorf("this item is empty; fill it in or remove it")
		}
	}
	return items
}

// Text returns a scalar as it was written.
func (v Value) Text(fallback string) string {
	if !v.Present() {
		return fallback
	}
	if !v.Is(yaml.ScalarNode) {
		v.Errorf(`expected text; put quotes around a value that starts with { or [, or holds ": "`)
		return fallback
	}
	return v.Node.Value
}

// Name returns trimmed text that must not be empty. With no fallback it is required.
func (v Value) Name(fallback string) (name string) {
	if v.Cleanly(func() { name = strings.TrimSpace(v.Text(fallback)) }) && name == "" {
		if v.Written() {
			v.Errorf("must not be empty; give it a value, in quotes if it starts with #")
		} else {
			v.Errorf("is required; add it")
		}
	}
	return name
}

// Names reads each of some values with Name.
func Names[T ~string](values []Value) (names []T) {
	for _, v := range values {
		names = append(names, T(v.Name("")))
	}
	return names
}

// Convert reads a scalar with parse, and reports that want was expected if that fails.
func Convert[T any](v Value, fallback T, want string, parse func(string) (T, bool)) T {
	if !v.Present() {
		return fallback
	}
	if v.Is(yaml.ScalarNode) {
		if result, ok := parse(strings.TrimSpace(v.Node.Value)); ok {
			return result
		}
		if v.file.Excuse != nil && v.file.Excuse(v) {
			return fallback
		}
	}
	v.Errorf("expected %s", want)
	return fallback
}

// Boolean reads true or false, and is false by default.
func (v Value) Boolean() bool {
	return Convert(v, false, "true or false", func(text string) (result, ok bool) {
		// Decoding into a bool also takes YAML 1.1's yes, no, on and off.
		node := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}
		err := node.Decode(&result)
		return result, err == nil
	})
}

// PositiveInt reads a whole number of 1 or more.
func (v Value) PositiveInt(fallback int) int {
	return Convert(v, fallback, "a whole number of 1 or more, with no unit", func(text string) (int, bool) {
		// Read as a float, since Helm writes large numbers as 6.7108864e+07.
		number, err := strconv.ParseFloat(text, 64)
		return int(number), err == nil && number >= 1 && number <= 1<<53 && number == math.Trunc(number)
	})
}

// Number reads a finite number that is not negative.
func (v Value) Number(fallback float64) float64 {
	return Convert(v, fallback, "a number that is not negative", func(text string) (float64, bool) {
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil && number >= 0 && !math.IsInf(number, 0)
	})
}

// Duration reads a duration in Prometheus's notation.
func (v Value) Duration(fallback time.Duration) time.Duration {
	return Convert(v, fallback, "a duration such as 90s, 1h30m or 14d: whole numbers, each with a lower-case unit", func(text string) (time.Duration, bool) {
		d, err := model.ParseDuration(text)
		return time.Duration(d), err == nil
	})
}

// PositiveDuration is Duration, but refuses 0s.
func (v Value) PositiveDuration(fallback time.Duration) time.Duration {
	d := v.Duration(fallback)
	if d == 0 {
		v.Errorf("must be more than 0s; remove it to get %s", model.Duration(fallback))
		return fallback
	}
	return d
}

// Choice reads one of choices, in any letter case.
func Choice[T any](v Value, fallback T, choices ...T) T {
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = fmt.Sprint(c)
	}
	return Convert(v, fallback, "one of "+strings.Join(names, ", "), func(text string) (T, bool) {
		for i, name := range names {
			if strings.EqualFold(text, name) {
				return choices[i], true
			}
		}
		return fallback, false
	})
}

// plainKey matches a key that is safe to repeat in a message: a short word,
// which tokens, routing keys and URLs are not. It stops at the colon of
// "token:xoxb-1", which YAML reads as one key.
var plainKey = regexp.MustCompile(`^([\pL_][\pL_.-]{0,29}\d?)(?:$|[:= ])`)

// Block is a mapping. It remembers which keys were asked for, so its reader
// must ask for every key that it knows and then call RefuseUnknown.
type Block struct {
	Value
	Keys    []string // In the order of the file.
	entries map[string]Value
	own     int // how many of Keys the mapping has itself; merged ones follow
	known   []string
}

// Block reads v as a mapping, with merge keys resolved. An absent one is empty.
func (v Value) Block() *Block {
	b := &Block{Value: v, entries: map[string]Value{}}
	b.add(v)
	return b
}

// add takes those of a mapping's entries that b does not have yet, its own
// before the merged ones, which is the precedence that YAML gives them.
func (b *Block) add(mapping Value) {
	if !mapping.Present() {
		return
	}
	if !mapping.Is(yaml.MappingNode) {
		mapping.Errorf(`expected keys and values; write "key: value", indented under their parent`)
		return
	}
	var merged []Value
	firstLine := map[string]int{}
	for pair := range slices.Chunk(mapping.Node.Content, 2) {
		key := b.child("", pair[0]).Node
		entry := b.child(b.pathOf(key.Value), pair[1])
		entry.Line = pair[0].Line
		if key.ShortTag() == "!!merge" {
			entry.path = b.path
			merged = append(merged, entry.OneOrMany()...)
			continue
		}
		if line, repeated := firstLine[key.Value]; repeated {
			entry.Errorf("is already set on line %d; keep one of the two", line)
			continue
		}
		firstLine[key.Value] = entry.Line
		if _, overridden := b.entries[key.Value]; !overridden {
			b.Keys = append(b.Keys, key.Value)
			b.entries[key.Value] = entry
		}
	}
	if mapping.Node == b.Node {
		b.own = len(b.Keys)
	}
	for _, m := range merged {
		b.add(m)
	}
}

// OneOrMany returns the items of a list, or else v itself.
func (v Value) OneOrMany() []Value {
	if v.Is(yaml.SequenceNode) {
		return v.Items()
	}
	return []Value{v}
}

func (b *Block) pathOf(key string) string {
	shown := "(not shown)"
	if match := plainKey.FindStringSubmatch(key); match != nil {
		shown = match[1]
	}
	if b.path == "" {
		return shown
	}
	return b.path + "." + shown
}

// Get returns the value of key, and makes the key a known one.
func (b *Block) Get(key string) Value {
	if !slices.Contains(b.known, key) {
		b.known = append(b.known, key)
	}
	if entry, ok := b.entries[key]; ok {
		return entry
	}
	return Value{file: b.file, path: b.pathOf(key), Line: b.Line}
}

// Peek returns the value of one of Keys, and does not make the key a known one.
func (b *Block) Peek(key string) Value { return b.entries[key] }

// RefuseUnknown reports each key that nobody asked for.
func (b *Block) RefuseUnknown() {
	for i, key := range b.Keys {
		if slices.Contains(b.known, key) || b.file.Lax && i >= b.own {
			continue
		}
		remedy := Suggest(key, b.known, "keys here")
		if before, _, found := strings.Cut(key, ":"); found && slices.Contains(b.known, before) {
			remedy = "put a space after the colon"
		}
		b.entries[key].Errorf("unknown key; %s", remedy)
	}
}

// Suggest returns the remedy for a word that is not among the known ones.
func Suggest(word string, known []string, plural string) string {
	if len(known) == 0 {
		return "there are no " + plural
	}
	best, bestDistance := "", min(len(word)/3+1, 3)+1
	for _, candidate := range known {
		if len(word) > 2*len(candidate) {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %s?", best)
	}
	return fmt.Sprintf("the %s are %s", plural, strings.Join(known, ", "))
}
