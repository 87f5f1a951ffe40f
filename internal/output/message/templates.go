package message

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"text/template"

	"github.com/alertgate/alertgate/internal/core/clip"
)

// Markup is how text is written for a provider.
type Markup struct {
	// Escape keeps text from being read as markup.
	Escape func(text string) string
	// Cut shortens markup to at most limit bytes, and leaves it well formed.
	Cut func(markup string, limit int) string
	// Link makes links of the bare URLs in markup.
	Link func(markup string) string
	// The most bytes of a title, a text, and a storm's text, which has many rules to name.
	TitleBytes, TextBytes, StormTextBytes int

	// A template is parsed from Prepare(source) with Funcs, runs on data that
	// went through Mask, and has its output passed through Finish.
	Prepare, Mask, Finish func(string) string
	Funcs                 template.FuncMap
}

func unchanged(s string) string { return s }

// PlainText is the Markup of a provider that has none.
var PlainText = &Markup{
	Escape: unchanged, Cut: CutText, Link: unchanged, Prepare: unchanged, Mask: unchanged, Finish: unchanged,
	TitleBytes: maxTitleBytes, TextBytes: maxTextBytes, StormTextBytes: maxTextBytes,
}

// Templates are the sources of a destination's templates. Any may be empty.
type Templates struct {
	// Library is what they can call. Without one, that is Alertmanager's defaults.
	Library     *Library
	Title, Text string
	Links       []LinkTemplate
	// Values are a provider's own fields, by name. They give plain text.
	Values map[string]string
}

// LinkTemplate gives a Link. Both parts give plain text.
type LinkTemplate struct{ Text, URL string }

type parsedTemplates struct {
	title, text *parsedTemplate // nil if not set
	links       []parsedLink
	values      map[string]*parsedTemplate
}

type parsedLink struct{ text, url *parsedTemplate }

func (t Templates) parse(markup *Markup) (parsedTemplates, error) {
	library := cmp.Or(t.Library, new(Library))
	var errs []error
	parse := func(m *Markup, name, source string) *parsedTemplate {
		parsed, err := library.parse(m, name, source)
		errs = append(errs, err)
		return parsed
	}
	p := parsedTemplates{title: parse(markup, "title", t.Title), text: parse(markup, "text", t.Text), values: map[string]*parsedTemplate{}}
	for _, l := range t.Links {
		p.links = append(p.links, parsedLink{parse(PlainText, "links.text", l.Text), parse(PlainText, "links.url", l.URL)})
	}
	for name, source := range t.Values {
		p.values[name] = parse(PlainText, name, source)
	}
	return p, errors.Join(errs...)
}

// expansion runs templates on one notification.
type expansion struct {
	summary
	pageURL string
	logger  *slog.Logger
	data    map[*Markup]*templateData // built when first needed
}

func (r *Renderer) expansionOf(s summary) *expansion {
	return &expansion{summary: s, pageURL: r.pageURL(s.Notification), logger: r.logger}
}

func (e *expansion) run(t *parsedTemplate) (string, error) {
	if e.data == nil {
		e.data = map[*Markup]*templateData{}
	}
	if e.data[t.markup] == nil {
		e.data[t.markup] = e.templateData(e.pageURL, t.markup.Mask)
	}
	output, err := execute(t.boundTo(e.data[t.markup]), e.data[t.markup])
	return strings.TrimSpace(Clean(t.markup.Finish(output))), err
}

// expand returns what t gives, which is nothing if it is not set or fails.
func (e *expansion) expand(t *parsedTemplate) (text string, ok bool) {
	if t == nil {
		return "", true
	}
	text, err := e.run(t)
	if err != nil {
		e.logFailure(t, err)
		return "", false
	}
	return text, true
}

// expandOr runs t, and returns fallback if it is not set, fails or says nothing.
func (e *expansion) expandOr(fallback string, t *parsedTemplate) string {
	text, ok := e.expand(t)
	if t != nil && ok && text == "" {
		e.logFailure(t, errors.New("it gave only white space"))
	}
	return cmp.Or(text, fallback)
}

func (e *expansion) logFailure(t *parsedTemplate, err error) {
	e.logger.Warn("Template failed; using the default", "destination", e.Destination, "template", t.Name(),
		"fingerprint", string(e.Fingerprint), "err", Line(err.Error(), maxValueBytes))
}

// withLinks puts the destination's links before the defaults, and in place of those with their label.
func (e *expansion) withLinks(templates []parsedLink, defaults []Link) []Link {
	var links []Link
	for _, t := range templates {
		raw, _ := e.expand(t.url)
		address := webURL(raw)
		if address == "" {
			continue
		}
		text, _ := e.expand(t.text)
		label := cmp.Or(Line(text, maxWordBytes), "Link")
		links = append(links, Link{Label: label, URL: address})
		defaults = slices.DeleteFunc(defaults, func(l Link) bool { return strings.EqualFold(l.Label, label) })
	}
	return append(links, defaults...)
}

// maxValuesBytes is shared evenly among a destination's Values.
const maxValuesBytes = 128 << 10

// values leaves out those that fail.
func (e *expansion) values(templates map[string]*parsedTemplate) map[string]string {
	if len(templates) == 0 {
		return nil
	}
	limit := min(maxTextBytes, max(maxValuesBytes/len(templates), maxWordBytes))
	values := make(map[string]string, len(templates))
	for name, t := range templates {
		if text, ok := e.expand(t); ok {
			values[name] = clip.Text(text, limit)
		}
	}
	return values
}
