// Package message words a notification for people, whatever the destination.
// All text that it returns is valid UTF-8, bounded, and free of control
// characters other than the line feed.
package message

import (
	"log/slog"
	"strings"

	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	maxTitleBytes = 1024
	maxTextBytes  = 16 << 10
	maxPlainBytes = 250
)

// Message is a notification in words.
type Message struct {
	Title string // one line, never blank
	Text  string // may be empty
	Links []Link
	// Firing counts the members that fire: in a storm, not those that recover or are leaving.
	Firing int

	// Labels are those that the members share, and Annotations those of the member in the
	// title. In a storm, both are what all its incidents share.
	Labels, Annotations map[string]string
	// Values are what the Templates of that name gave, but for those that failed.
	Values map[string]string
}

// Renderer words the notifications of one destination. It is safe for concurrent use.
type Renderer struct {
	markup      *Markup
	templates   parsedTemplates
	externalURL string
	logger      *slog.Logger
}

// NewRenderer parses the templates. The Renderer links to incident pages under
// externalURL, unless that is empty, and logs the templates that fail.
func (t Templates) NewRenderer(markup *Markup, externalURL string, logger *slog.Logger) (*Renderer, error) {
	parsed, err := t.parse(markup)
	return &Renderer{markup, parsed, strings.TrimRight(externalURL, "/"), logger}, err
}

// NewRenderer is Templates.NewRenderer for only a title and a text.
func NewRenderer(markup *Markup, title, text, externalURL string, logger *slog.Logger) (*Renderer, error) {
	return Templates{Title: title, Text: text}.NewRenderer(markup, externalURL, logger)
}

// Render words n, with Title and Text in the Renderer's markup. Alert text is
// escaped. With n.Plain it uses no template, and gives only a short title and
// alertgate's own remarks.
func (r *Renderer) Render(n notification.Notification) Message {
	s, m := summarize(n), r.markup
	title, remarks := m.Escape(s.title()), m.Escape(s.remarks())
	firing := notification.Count(n.Alerts[:n.CountFiring()])
	if n.StormSize > 0 {
		firing = CountStorm(n).Firing
	}
	if n.Plain {
		return Message{Firing: firing, Title: m.Cut(title, maxPlainBytes), Text: m.Cut(remarks, maxPlainBytes)}
	}

	e := r.expansionOf(s)
	if templated := e.expandOr("", r.templates.title); templated != "" {
		title = s.marked(templated, m.Escape)
	}
	title = m.Cut(oneLine(title), maxTitleBytes)
	text := e.expandOr(m.Escape(s.body(title)), r.templates.text)
	return Message{
		Title:       title,
		Firing:      firing,
		Text:        m.Cut(joinNonEmpty("\n", remarks, text), maxTextBytes),
		Links:       e.withLinks(r.templates.links, s.links(e.pageURL)),
		Values:      e.values(r.templates.values),
		Labels:      Pairs(s.shared),
		Annotations: Pairs(s.lead.Annotations),
	}
}

func (r *Renderer) pageURL(n notification.Notification) string {
	if n.FirstSeenKind != "" || r.externalURL == "" {
		return ""
	}
	return r.externalURL + "/incidents/" + string(n.Fingerprint)
}
