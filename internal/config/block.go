package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// plainKey matches a key that is safe to repeat in a message: a short word,
// which tokens, routing keys and URLs are not. It stops at the colon of
// "token:xoxb-1", which YAML reads as one key.
var plainKey = regexp.MustCompile(`^([\pL_][\pL_.-]{0,29}\d?)(?:$|[:= ])`)

// block is a mapping. It remembers which keys were asked for, so its reader
// must ask for every key that it knows and then call refuseUnknown.
type block struct {
	value
	keys    []string // In the order of the file.
	entries map[string]value
	known   []string
}

// block reads v as a mapping, with merge keys resolved. An absent one is empty.
func (v value) block() *block {
	b := &block{value: v, entries: map[string]value{}}
	b.add(v)
	return b
}

// add takes those of a mapping's entries that b does not have yet, its own
// before the merged ones, which is the precedence that YAML gives them.
func (b *block) add(mapping value) {
	if !mapping.present() {
		return
	}
	if !mapping.is(yaml.MappingNode) {
		mapping.errorf(`expected keys and values; write "key: value", indented under their parent`)
		return
	}
	var merged []value
	firstLine := map[string]int{}
	for pair := range slices.Chunk(mapping.node.Content, 2) {
		key := b.child("", pair[0]).node
		entry := b.child(b.pathOf(key.Value), pair[1])
		entry.line = pair[0].Line
		if key.ShortTag() == "!!merge" {
			entry.path = b.path
			merged = append(merged, entry.oneOrMany()...)
			continue
		}
		if line, repeated := firstLine[key.Value]; repeated {
			entry.errorf("is already set on line %d; keep one of the two", line)
			continue
		}
		firstLine[key.Value] = entry.line
		if _, overridden := b.entries[key.Value]; !overridden {
			b.keys = append(b.keys, key.Value)
			b.entries[key.Value] = entry
		}
	}
	for _, m := range merged {
		b.add(m)
	}
}

func (v value) oneOrMany() []value {
	if v.is(yaml.SequenceNode) {
		return v.items()
	}
	return []value{v}
}

func (b *block) pathOf(key string) string {
	shown := "(not shown)"
	if match := plainKey.FindStringSubmatch(key); match != nil {
		shown = match[1]
	}
	if b.path == "" {
		return shown
	}
	return b.path + "." + shown
}

// get returns the value of key, and makes the key a known one.
func (b *block) get(key string) value {
	if !slices.Contains(b.known, key) {
		b.known = append(b.known, key)
	}
	if entry, ok := b.entries[key]; ok {
		return entry
	}
	return value{source: b.source, path: b.pathOf(key), line: b.line}
}

// refuseUnknown reports each key that nobody asked for.
func (b *block) refuseUnknown() {
	for _, key := range b.keys {
		if slices.Contains(b.known, key) {
			continue
		}
		remedy := suggest(key, b.known, "keys here")
		if before, _, found := strings.Cut(key, ":"); found && slices.Contains(b.known, before) {
			remedy = "put a space after the colon"
		}
		b.entries[key].errorf("unknown key; %s", remedy)
	}
}

// suggest returns the remedy for a word that is not among the known ones.
func suggest(word string, known []string, plural string) string {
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
