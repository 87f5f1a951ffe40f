package message

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"strings"
	"text/template"

	amtemplate "github.com/prometheus/alertmanager/template"
)

// Templates are a destination's title and text. The zero value has neither.
type Templates struct {
	byFormat map[*format]parsed
}

// parsed holds nil for a template that is not set.
type parsed struct{ title, text *template.Template }

// ParseTemplates parses a title and a text, either of which may be empty. They
// can use Alertmanager's functions and its named default templates.
func ParseTemplates(title, text string) (*Templates, error) {
	templates := &Templates{byFormat: map[*format]parsed{}}
	for _, f := range []*format{plainText, slackMarkup} {
		parsedTitle, titleErr := parse("title", title, f)
		parsedText, textErr := parse("text", text, f)
		if err := errors.Join(titleErr, textErr); err != nil {
			return nil, err
		}
		templates.byFormat[f] = parsed{title: parsedTitle, text: parsedText}
	}
	return templates, nil
}

func parse(name, source string, f *format) (*template.Template, error) {
	if source == "" {
		return nil, nil
	}
	var defaults *template.Template
	if _, err := amtemplate.FromGlobs(nil, func(t *template.Template, _ *htmltemplate.Template) { defaults = t }); err != nil {
		return nil, fmt.Errorf("load default templates: %w", err)
	}
	t, err := defaults.New(name).Funcs(f.funcs).Parse(f.prepare(source))
	if err != nil {
		return nil, err
	}
	addCheckpoints(t)
	return t, nil
}

// expandOr runs t, and returns fallback if it is not set, fails or says nothing.
func (r *Renderer) expandOr(fallback string, t *template.Template, data *templateData, f *format) string {
	if t == nil {
		return fallback
	}
	output, err := execute(t, data)
	text := strings.TrimSpace(clean(f.finish(output)))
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
