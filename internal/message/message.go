// Package message words a notification for people, whatever the destination.
// All text that it returns is valid UTF-8, bounded, and free of control
// characters other than the line feed.
package message

import (
	"errors"
	"log/slog"
	"strings"
	"text/template"

	"github.com/alertgate/alertgate/internal/notification"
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
}

// Renderer words the notifications of one destination. It is safe for concurrent use.
type Renderer struct {
	markup      *Markup
	title, text *template.Template // nil if not set
	externalURL string
	logger      *slog.Logger
}

// NewRenderer parses the templates title and text, either of which may be empty.
// The Renderer links to incident pages under externalURL, unless that is empty,
// and logs the templates that fail.
func NewRenderer(markup *Markup, title, text, externalURL string, logger *slog.Logger) (*Renderer, error) {
	parsedTitle, titleErr := markup.Parse("title", title)
	parsedText, textErr := markup.Parse("text", text)
	return &Renderer{markup, parsedTitle, parsedText, strings.TrimRight(externalURL, "/"), logger}, errors.Join(titleErr, textErr)
}

// Render words n, with Title and Text in the Renderer's markup. Alert text is
// escaped. With n.Plain it uses no template, and gives only a short title and
// alertgate's own remarks.
func (r *Renderer) Render(n notification.Notification) Message {
	s, m := summarize(n), r.markup
	title, remarks := m.Escape(s.title()), m.Escape(s.remarks())
	firing := n.CountFiring()
	if n.StormSize > 0 {
		firing = CountStorm(n).Firing
	}
	if n.Plain {
		return Message{Firing: firing, Title: m.Cut(title, maxPlainBytes), Text: m.Cut(remarks, maxPlainBytes)}
	}

	var data *templateData
	if r.title != nil || r.text != nil {
		data = s.templateData(r.pageURL(s.Notification), m.Mask)
	}
	if templated := r.expandOr("", r.title, data); templated != "" {
		title = s.marked(templated, m.Escape)
	}
	title = m.Cut(oneLine(title), maxTitleBytes)
	text := r.expandOr(m.Escape(s.body(title)), r.text, data)
	return Message{
		Title:       title,
		Firing:      firing,
		Text:        m.Cut(joinNonEmpty("\n", remarks, text), maxTextBytes),
		Links:       s.links(r.pageURL(s.Notification)),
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
