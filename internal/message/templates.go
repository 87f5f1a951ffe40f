package message

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"strings"
	"text/template"

	amtemplate "github.com/prometheus/alertmanager/template"
)

// Markup is how text is written for a provider.
type Markup struct {
	// Escape keeps text from being read as markup.
	Escape func(text string) string
	// Cut shortens markup to at most limit bytes, and leaves it well formed.
	Cut func(markup string, limit int) string

	// A template is parsed from Prepare(source) with Funcs, runs on data that
	// went through Mask, and has its output passed through Finish.
	Prepare, Mask, Finish func(string) string
	Funcs                 template.FuncMap
}

func unchanged(s string) string { return s }

// PlainText is the Markup of a provider that has none.
var PlainText = &Markup{Escape: unchanged, Cut: Cut, Prepare: unchanged, Mask: unchanged, Finish: unchanged}

// Parse returns nil for an empty source. A template can use Alertmanager's
// functions and its named default templates.
func (m *Markup) Parse(name, source string) (*template.Template, error) {
	if source == "" {
		return nil, nil
	}
	var defaults *template.Template
	if _, err := amtemplate.FromGlobs(nil, func(t *template.Template, _ *htmltemplate.Template) { defaults = t }); err != nil {
		return nil, fmt.Errorf("load default templates: %w", err)
	}
	t, err := defaults.New(name).Funcs(m.Funcs).Parse(m.Prepare(source))
	if err != nil {
		return nil, err
	}
	addCheckpoints(t)
	return t, nil
}

// expandOr runs t, and returns fallback if it is not set, fails or says nothing.
func (r *Renderer) expandOr(fallback string, t *template.Template, data *templateData) string {
	if t == nil {
		return fallback
	}
	output, err := execute(t, data)
	text := strings.TrimSpace(Clean(r.markup.Finish(output)))
	switch {
	case err != nil:
	case text == "":
		err = errors.New("it gave only white space")
	default:
		return text
	}
	r.logger.Warn("Template failed; using the default", "destination", data.Receiver, "template", t.Name(),
		"fingerprint", data.Incident.Fingerprint, "err", Line(err.Error(), maxValueBytes))
	return fallback
}
