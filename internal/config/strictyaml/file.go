// Package strictyaml reads YAML and reports every mistake at once, each with its
// line and a remedy. It never repeats a value, which may be a secret.
//
// Parse a File, ask its root Value for what you know, and then check File.Err.
package strictyaml

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes bounds a file's size once its aliases are expanded.
const maxNodes = 500_000

var (
	syntaxErrorLine = regexp.MustCompile(`^line (\d+): `)
	unknownAnchor   = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// File is a file being read, and what has been found wrong with it.
type File struct {
	// Name is what messages call the file. Paths in it are relative to Dir.
	Name, Dir string
	// Lax ignores tags, empty list items and unknown keys that a merge brings in,
	// and lets the limit on values grow with the size of the file.
	Lax bool
	// Excuse, if set, is asked about a scalar that Convert cannot read. If it
	// agrees, the default is used and there is no mistake.
	Excuse func(Value) bool

	errors, warnings []remark
}

type remark struct {
	line int
	text string
}

// Parse returns the file's one YAML document, which is absent in an empty file.
func (f *File) Parse(data []byte) Value {
	root := Value{file: f, Line: 1}
	for _, document := range f.Documents(data) {
		switch next := root.child("", document.Content[0]); {
		case !next.Present(): // A stray "---".
		case root.Present():
			next.Errorf("a second YAML document starts here; remove the --- and merge the two")
		default:
			root = next
		}
	}
	return root
}

// Documents returns the file's YAML documents, up to the first that has a mistake.
func (f *File) Documents(data []byte) (documents []*yaml.Node) {
	decoder := yaml.NewDecoder(bytes.NewReader(jsonToYAML(data)))
	budget := maxNodes
	if f.Lax {
		budget += 10 * len(data)
	}
	for {
		document := &yaml.Node{}
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil {
			f.errors = append(f.errors, describeSyntaxError(err, data))
			return documents
		}
		if !f.checkExpansion(document, map[*yaml.Node]bool{}, &budget) {
			return documents
		}
		documents = append(documents, document)
	}
}

// checkExpansion makes it safe to follow aliases: none may contain itself, and
// together they may not multiply the file past the budget.
func (f *File) checkExpansion(node *yaml.Node, enclosing map[*yaml.Node]bool, budget *int) bool {
	at := Value{file: f, Line: node.Line}
	if *budget--; *budget < 0 {
		at.Errorf("the file has more than %d values once its aliases are expanded; use fewer", maxNodes)
		return false
	}
	if !f.Lax && node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		at.Errorf("YAML tags are not supported; put quotes around a value that starts with !")
	}
	if node.Kind == yaml.AliasNode {
		if enclosing[node.Alias] {
			at.Errorf("this alias is inside its own anchor; remove it")
			return false
		}
		return f.checkExpansion(node.Alias, enclosing, budget)
	}
	enclosing[node] = true
	defer delete(enclosing, node)
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return !f.checkExpansion(child, enclosing, budget)
	})
}

func describeSyntaxError(err error, data []byte) remark {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1
	if match := syntaxErrorLine.FindStringSubmatch(text); match != nil {
		line, _ = strconv.Atoi(match[1])
		text = text[len(match[0]):]
	}
	// The library's message repeats the name, which may be an unquoted password.
	if match := unknownAnchor.FindStringSubmatch(text); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		return remark{1 + bytes.Count(before, []byte("\n")), "this alias has no anchor; define it above, or put quotes around a value that starts with *"}
	}
	remedy := "from this line on, check quotes, brackets and indentation (spaces, not tabs)"
	if strings.Contains(text, "UTF-") || strings.Contains(text, "control characters") {
		remedy = "save the file as UTF-8 text"
	}
	return remark{line, "invalid YAML: " + text + "; " + remedy}
}

// format returns remarks as "file:line: text", in the order of the file.
func (f *File) format(remarks []remark) []string {
	slices.SortStableFunc(remarks, func(a, b remark) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	seen := map[remark]bool{} // a default is read once for each that inherits it
	for _, r := range remarks {
		if !seen[r] {
			seen[r] = true
			lines = append(lines, fmt.Sprintf("%s:%d: %s", f.Name, r.line, r.text))
		}
	}
	return lines
}

// Warnings returns one line for each warning.
func (f *File) Warnings() []string { return f.format(f.warnings) }

// Err has one line for each mistake found so far, or is nil.
func (f *File) Err() error {
	if len(f.errors) == 0 {
		return nil
	}
	return errors.New(strings.Join(f.format(f.errors), "\n"))
}

// jsonEscape matches the two escapes that JSON has and the YAML library lacks,
// and an escaped backslash, so that what follows one is not taken for them.
var jsonEscape = regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// jsonToYAML makes a JSON file readable as YAML, line for line. Generators
// write an emoji as a surrogate pair. Any other file is returned as it is.
func jsonToYAML(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte(byteOrderMark))) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if err := json.Unmarshal([]byte(`"`+string(escape)+`"`), &text); err != nil || text == `\` {
			return escape
		}
		return []byte(text)
	})
}
