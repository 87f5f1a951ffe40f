package strictyaml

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
