// Package wrapper takes Alertmanager's config out of the file in which people
// keep it, such as Helm values or a Secret, and puts a new one in its place.
package wrapper

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

const byteOrderMark = "\ufeff"

// File is a file that holds Alertmanager's config, or is one.
type File struct {
	// Config is the config alone. Blank lines lead it, so that its line numbers are
	// the file's. Where they cannot be, Part names the key whose lines they count.
	Config []byte
	Part   string
	// Templates are the template files that the wrapper holds, by name.
	Templates map[string][]byte
	// HelmRenders is set if Helm runs the config as a template before Alertmanager reads it.
	HelmRenders bool

	text      string
	crlf      bool
	bare      bareExpressions
	documents []*yaml.Node
	// place is nil if the file is the config itself.
	place   *place
	gzipped bool
}

// Wrapped reports whether the file holds more than the config.
func (f *File) Wrapped() bool { return f.place != nil }

// Open finds the config in data, which messages call name. No error repeats a value.
func Open(data []byte, name string) (*File, error) {
	f := &File{crlf: bytes.Contains(data, []byte("\r\n")), Templates: map[string][]byte{}}
	f.text = clean(string(data))
	var err error
	if f.documents, err = parse(f.text, name); err != nil || hasBareExpression(f.documents...) {
		f.text = f.bare.hide(f.text)
		if f.documents, err = parse(f.text, name); err != nil {
			return nil, explainControlLine(err, f.text, name)
		}
	}
	if f.place, err = f.find(name); err != nil {
		return nil, err
	}
	config := f.text
	if f.place != nil {
		if config, err = f.extract(); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, f.place.key.Line, err)
		}
		if inner, err := parse(config, name); err != nil || hasBareExpression(inner...) {
			config = f.bare.hide(config)
			if _, err := parse(config, f.Name(name)); err != nil {
				return nil, explainControlLine(err, config, f.Name(name))
			}
		}
	}
	f.Config = []byte(config)
	return f, nil
}

// Name is what goes before a line number of Config, in a file of that name.
func (f *File) Name(file string) string {
	if f.Part == "" {
		return file
	}
	return file + "[" + f.Part + "]"
}

// clean removes what makes the YAML library misplace comments.
func clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
}

func parse(text, name string) ([]*yaml.Node, error) {
	file := &strictyaml.File{Name: name, Lax: true}
	documents := file.Documents([]byte(text))
	return documents, file.Err()
}

func (f *File) extract() (string, error) {
	p := f.place
	if p.value.Kind == yaml.MappingNode {
		if text, ok := f.cutMapping(); ok {
			return text, nil
		}
		f.Part = p.key.Value
		return encode(expanded(p.value))
	}
	if !p.base64 && p.value.Style&yaml.LiteralStyle != 0 {
		return strings.Repeat("\n", p.value.Line) + clean(p.value.Value), nil
	}
	f.Part = p.key.Value
	text, gzipped, err := p.decode()
	f.gzipped = gzipped
	return clean(text), err
}

// decode returns the text of a scalar.
func (p *place) decode() (text string, gzipped bool, err error) {
	if !p.base64 {
		return p.value.Value, false, nil
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(p.value.Value), ""))
	if err != nil {
		return "", false, errors.New("this is not base64; decrypt or render the file first, or put plain text under stringData")
	}
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return string(data), false, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, strictyaml.MaxFileBytes+1))
	}
	if err != nil {
		return "", true, errors.New("this gzip data is damaged; export it again")
	}
	if len(data) > strictyaml.MaxFileBytes {
		return "", true, fmt.Errorf("this unpacks to over the limit of %d MiB", strictyaml.MaxFileBytes>>20)
	}
	return string(data), true, nil
}

// cutMapping returns the lines of a mapping, unless they mean something else on their own.
func (f *File) cutMapping() (string, bool) {
	lines := strings.Split(f.text, "\n")
	first, end := f.place.span(lines)
	if first+1 >= end {
		return "", false
	}
	indent := max(f.place.value.Content[0].Column-1, 0)
	var out strings.Builder
	out.WriteString(strings.Repeat("\n", first+1))
	for _, line := range lines[first+1 : end] {
		out.WriteString(line[min(indent, indentOf(line)):] + "\n")
	}
	alone, err := parse(out.String(), "")
	return out.String(), err == nil && len(alone) == 1 && same(alone[0].Content[0], f.place.value)
}

// Restore puts back into YAML that was made from Config the expressions that Config hides.
func (f *File) Restore(data []byte) []byte { return []byte(f.bare.restore(string(data))) }

// Replace returns the file with config in place of the one that it had. Other
// lines stay byte for byte, unless the config shares a line with them, as in JSON.
func (f *File) Replace(config []byte) ([]byte, error) {
	text := string(config)
	if f.place != nil {
		value, err := f.valueFor(text)
		if err != nil {
			return nil, err
		}
		old := *f.place.value
		*f.place.value = *value
		defer func() { *f.place.value = old }()
		if text = f.splice(text, &old, value); !f.reads(text) {
			if text, err = f.encodeAll(); err != nil || !f.reads(text) {
				return nil, cmp.Or(err, errors.New("the rest of the file uses an anchor of Alertmanager's config; write that value out"))
			}
		}
	}
	text = f.bare.restore(text)
	if f.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), nil
}

func (f *File) valueFor(config string) (*yaml.Node, error) {
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.LiteralStyle, Value: config}
	switch {
	case f.place.value.Kind == yaml.MappingNode:
		documents, err := parse(config, "the new config")
		if err != nil || len(documents) != 1 {
			return nil, cmp.Or(err, errors.New("the new config is not one document"))
		}
		value = documents[0].Content[0]
	case f.place.base64:
		data := f.Restore([]byte(config))
		if f.gzipped {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, _ = writer.Write(data) // A buffer takes everything.
			_ = writer.Close()
			data = packed.Bytes()
		}
		value.Style, value.Value = 0, base64.StdEncoding.EncodeToString(data)
	}
	value.Anchor = f.place.value.Anchor
	return value, nil
}

// splice replaces the lines of the old value.
func (f *File) splice(config string, old, value *yaml.Node) string {
	lines := strings.Split(f.text, "\n")
	first, end := f.place.span(lines)
	if first >= end {
		return ""
	}
	head, indent := lines[first], f.place.key.Column+1
	if old.Kind == yaml.MappingNode {
		indent = old.Content[0].Column - 1
	} else {
		head, _, _ = strings.Cut(head, ":")
		if f.place.base64 {
			head, config = head+": "+value.Value, ""
		} else {
			head += ": |"
		}
		head = strings.TrimRight(head+" "+cmp.Or(old.LineComment, f.place.key.LineComment), " ")
	}
	out := append(lines[:first:first], head)
	for line := range strings.Lines(config) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = strings.Repeat(" ", indent) + line
		}
		out = append(out, line)
	}
	text := strings.Join(append(out, lines[end:]...), "\n")
	return strings.TrimSuffix(text, "\n") + "\n"
}

// reads reports whether text has the values that the documents have now.
func (f *File) reads(text string) bool {
	documents, err := parse(text, "")
	return err == nil && same(&yaml.Node{Content: documents}, &yaml.Node{Content: f.documents})
}
