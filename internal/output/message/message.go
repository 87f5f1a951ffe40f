// Package message words a notification for people, whatever the destination.
// All text that it returns is valid UTF-8, bounded, and free of control
// characters other than the line feed.
package message

import (
	"log/slog"
	"strings"

	"github.com/alertgate/alertgate/fingerprint"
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

// Render words n, with Title and Text in the Renderer's markup. Alert text is
// escaped. With n.Plain it uses no template, and gives only a short title and
// alertgate's own remarks.
func (r *Renderer) Render(n notification.Notification) Message {
	s, m := summarize(n), r.markup
	firing := notification.Count(n.Alerts[:n.CountFiring()])
	if n.StormSize > 0 {
		firing = CountStorm(n).Firing
	}
	if n.Plain {
		return Message{Firing: firing, Title: m.Cut(m.Escape(s.title(maxPlainBytes)), maxPlainBytes), Text: m.Cut(m.Escape(s.remarks()), maxPlainBytes)}
	}

	e, word := r.expansionOf(s), r.wordIncident
	if s.isStorm() {
		word = r.wordStorm
	}
	title, text := word(e)
	return Message{
		Title:       title,
		Firing:      firing,
		Text:        text,
		Links:       e.withLinks(r.templates.links, s.links(e.pageURL, r.incidentURL(s.Cause.Fingerprint))),
		Values:      e.values(r.templates.values),
		Labels:      Pairs(s.shared),
		Annotations: Pairs(s.lead.Annotations),
	}
}

// Value returns what the one of Templates.Values with this name gives, also with
// n.Plain. It is empty if that fails.
func (r *Renderer) Value(name string, n notification.Notification) string {
	text, _ := r.expansionOf(summarize(n)).expand(r.templates.values[name])
	return text
}

// wordIncident lets the templates replace all but alertgate's marks and remarks, and the history.
func (r *Renderer) wordIncident(e *expansion) (title, text string) {
	m := r.markup
	title = m.Escape(e.incidentTitle())
	if templated := e.expandOr("", r.templates.title); templated != "" {
		title = e.marked(templated, m.Escape)
	}
	title = m.Cut(m.Link(oneLine(title)), m.TitleBytes)
	text = joinNonEmpty("\n", m.Escape(e.remarks()), m.Cut(m.Escape(History(e.History)), maxHistoryBytes), e.expandOr(m.Escape(e.body(title)), r.templates.text))
	return title, m.Cut(m.Link(text), m.TextBytes)
}

// wordStorm lets the templates only add. They are written for one rule, and say little of several.
func (r *Renderer) wordStorm(e *expansion) (title, text string) {
	m := r.markup
	added := strings.TrimPrefix(oneLine(e.expandOr("", r.templates.title)), e.tag())
	if added != "" {
		added = "| " + added
	}
	title = m.fit(m.TitleBytes, " ",
		part{m.Escape(e.stormTitle(m.TitleBytes - titleTailBytes)), m.TitleBytes - titleTailBytes},
		part{m.Escape(e.stormPlace()), 50},
		part{added, 150})
	return title, m.fit(m.StormTextBytes, "\n",
		part{m.Escape(joinNonEmpty("\n", e.remarks(), e.stormTally())), 800},
		part{m.Escape(e.stormChanges()), 500},
		part{e.stormRules(m), maxRulesBytes + maxLineBytes}, // with the count of the rest
		part{m.Escape(e.stormScopes()), 0},
		part{e.expandOr("", r.templates.text), 400})
}

func (r *Renderer) pageURL(n notification.Notification) string {
	if n.FirstSeenKind != "" {
		return ""
	}
	return r.incidentURL(n.Fingerprint)
}

func (r *Renderer) incidentURL(id fingerprint.Fingerprint) string {
	if id == "" || r.externalURL == "" {
		return ""
	}
	return r.externalURL + "/incidents/" + string(id)
}
