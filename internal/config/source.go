package config

import (
	"bytes"
	"cmp"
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

// source is the file being read, and what has been found wrong with it.
type source struct {
	name, dir        string
	errors, warnings []remark
}

type remark struct {
	line int
	text string
}

// parse returns the file's one YAML document, which is absent in an empty file.
func (s *source) parse(data []byte) value {
	root := value{source: s, line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(jsonToYAML(data)))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root
		}
		if err != nil {
			s.errors = append(s.errors, describeSyntaxError(err, data))
			return root
		}
		budget := maxNodes
		if !s.checkExpansion(&document, map[*yaml.Node]bool{}, &budget) {
			return root
		}
		switch next := root.child("", document.Content[0]); {
		case !next.present(): // A stray "---".
		case root.present():
			next.errorf("a second YAML document starts here; remove the --- and merge the two")
		default:
			root = next
		}
	}
}

// checkExpansion makes it safe to follow aliases: none may contain itself, and
// together they may not multiply the file past the budget.
func (s *source) checkExpansion(node *yaml.Node, enclosing map[*yaml.Node]bool, budget *int) bool {
	at := value{source: s, line: node.Line}
	if *budget--; *budget < 0 {
		at.errorf("the file has more than %d values once its aliases are expanded; use fewer", maxNodes)
		return false
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		at.errorf("YAML tags are not supported; put quotes around a value that starts with !")
	}
	if node.Kind == yaml.AliasNode {
		if enclosing[node.Alias] {
			at.errorf("this alias is inside its own anchor; remove it")
			return false
		}
		return s.checkExpansion(node.Alias, enclosing, budget)
	}
	enclosing[node] = true
	defer delete(enclosing, node)
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return !s.checkExpansion(child, enclosing, budget)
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
func (s *source) format(remarks []remark) []string {
	slices.SortStableFunc(remarks, func(a, b remark) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	for _, r := range slices.Compact(remarks) {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", s.name, r.line, r.text))
	}
	return lines
}

func (s *source) err() error {
	if len(s.errors) == 0 {
		return nil
	}
	return errors.New(strings.Join(s.format(s.errors), "\n"))
}
