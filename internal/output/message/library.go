package message

import (
	"fmt"
	htmltemplate "html/template"
	"maps"
	"slices"
	"sync"
	"text/template"
	syntax "text/template/parse"

	amtemplate "github.com/prometheus/alertmanager/template"
)

// Library holds what the templates of one configuration can call: Alertmanager's
// defaults and the template files. It parses them once for each Markup, when first
// needed. The zero value has only the defaults. It is safe for concurrent use.
type Library struct {
	mu     sync.Mutex
	files  []templateFile
	shared map[*Markup]*template.Template
	parsed map[templateKey]*parsedTemplate
}

type templateFile struct{ name, source string }

type templateKey struct {
	markup       *Markup
	name, source string
}

type parsedTemplate struct {
	*template.Template
	markup *Markup
	// undefined names the templates that it calls and that do not exist.
	undefined []string
	reads     Reads
}

const routeLabelsFunc = "routeLabels"

// boundTo returns t with the function routeLabels reading from data. That takes a
// copy, since t is shared.
func (t *parsedTemplate) boundTo(data *templateData) *template.Template {
	if !t.reads.Route {
		return t.Template
	}
	lookUp := func(name string) string { return data.RouteLabels[name] }
	return template.Must(t.Clone()).Option(missingKeyIsZero).Funcs(template.FuncMap{routeLabelsFunc: lookUp})
}

const missingKeyIsZero = "missingkey=zero"

// AddFile adds a template file, whose definitions replace earlier ones. Add all
// files before the Library is used.
func (l *Library) AddFile(name, source string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := newTemplate(name, PlainText).Parse(source); err != nil {
		return err
	}
	l.files = append(l.files, templateFile{name, source})
	return nil
}

func newTemplate(name string, m *Markup) *template.Template {
	return template.New(name).Option(missingKeyIsZero).Funcs(template.FuncMap(amtemplate.DefaultFuncs)).Funcs(m.Funcs)
}

// sharedFor needs l.mu held.
func (l *Library) sharedFor(m *Markup) (*template.Template, error) {
	if set := l.shared[m]; set != nil {
		return set, nil
	}
	var set *template.Template
	if _, err := amtemplate.FromGlobs(nil, func(t *template.Template, _ *htmltemplate.Template) { set = t }); err != nil {
		return nil, fmt.Errorf("load default templates: %w", err)
	}
	for _, f := range l.files {
		if _, err := set.New(f.name).Parse(m.Prepare(f.source)); err != nil {
			return nil, err
		}
	}
	addCheckpoints(set.Templates())
	if l.shared == nil {
		l.shared, l.parsed = map[*Markup]*template.Template{}, map[templateKey]*parsedTemplate{}
	}
	l.shared[m] = set
	return set, nil
}

// parse returns nil for an empty source. Each template is a set of its own, so
// that what it defines does not reach other destinations.
func (l *Library) parse(m *Markup, name, source string) (*parsedTemplate, error) {
	if source == "" {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := templateKey{m, name, source}
	if t := l.parsed[key]; t != nil {
		return t, nil
	}
	shared, err := l.sharedFor(m)
	if err != nil {
		return nil, err
	}
	if shared.Lookup(name) != nil {
		name += " of the destination" // or a title that calls a file's "title" would call itself
	}
	t := &parsedTemplate{markup: m}
	if t.Template, err = newTemplate(name, m).Parse(m.Prepare(source)); err != nil {
		return nil, err
	}
	addCheckpoints(t.Templates())
	if err := t.link(shared); err != nil {
		return nil, err
	}
	t.reads, l.parsed[key] = readsOf(t), t
	return t, nil
}

// link lets t call those of the shared templates that it needs. It copies none.
func (t *parsedTemplate) link(shared *template.Template) error {
	called := map[string]bool{}
	for pending := []*syntax.Tree{t.Tree}; len(pending) > 0; pending = pending[1:] {
		for _, name := range calledBy(pending[0]) {
			if called[name] {
				continue
			}
			called[name] = true
			if own := t.Lookup(name); own != nil {
				pending = append(pending, own.Tree)
			} else if other := shared.Lookup(name); other != nil && other.Tree != nil {
				if _, err := t.AddParseTree(name, other.Tree); err != nil {
					return err
				}
				pending = append(pending, other.Tree)
			}
		}
	}
	t.undefined = slices.DeleteFunc(slices.Sorted(maps.Keys(called)), func(name string) bool { return t.Lookup(name) != nil })
	return nil
}

func calledBy(tree *syntax.Tree) (names []string) {
	if tree == nil {
		return nil
	}
	visitNodes(func(node syntax.Node) {
		if call, ok := node.(*syntax.TemplateNode); ok {
			names = append(names, call.Name)
		}
	}, tree.Root)
	return names
}
