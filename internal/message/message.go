// Package message words a notification for people, whatever the destination.
// All text that it returns is valid UTF-8, bounded, and free of control
// characters other than the line feed.
package message

import (
	"log/slog"
	"strings"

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

	// Labels are those that the members share, and Annotations the first member's.
	Labels, Annotations map[string]string
}

// Renderer words the notifications of one destination. It is safe for concurrent use.
type Renderer struct {
	templates   *Templates
	externalURL string
	logger      *slog.Logger
}

// NewRenderer returns a Renderer that links to incident pages under
// externalURL, unless that is empty, and logs the templates that fail.
func NewRenderer(templates *Templates, externalURL string, logger *slog.Logger) *Renderer {
	return &Renderer{templates: templates, externalURL: strings.TrimRight(externalURL, "/"), logger: logger}
}

// Render words n as plain text. With n.Plain it uses no template, and gives
// only a short title and alertgate's own remarks.
func (r *Renderer) Render(n notification.Notification) Message { return r.render(n, plainText) }

// RenderSlack is Render with Title and Text in Slack's markup, of which only a
// template's own is live. Shorten them with CutSlack.
func (r *Renderer) RenderSlack(n notification.Notification) Message { return r.render(n, slackMarkup) }

func (r *Renderer) render(n notification.Notification, f *format) Message {
	s := summarize(n)
	title, remarks := f.escape(s.title()), f.escape(s.remarks())
	if n.Plain {
		return Message{Title: f.cut(title, maxPlainBytes), Text: f.cut(remarks, maxPlainBytes)}
	}

	var data *templateData
	sources := r.templates.byFormat[f]
	if sources.title != nil || sources.text != nil {
		data = s.templateData(r.pageURL(n), f.mask)
	}
	title = f.cut(s.markedIfOver(oneLine(r.expandOr(title, sources.title, data, f))), maxTitleBytes)
	text := r.expandOr(f.escape(s.body(title)), sources.text, data, f)
	return Message{
		Title:       title,
		Text:        f.cut(joinNonEmpty("\n", remarks, text), maxTextBytes),
		Links:       s.links(r.pageURL(n)),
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
