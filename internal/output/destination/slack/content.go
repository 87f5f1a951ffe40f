package slack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// A text object takes 3,000 characters. A message also stays under the
// undocumented cap on all blocks, which was met from 11,000 on.
const (
	maxTitleBytes     = 700
	maxBlockBytes     = 3000
	maxStormTextBytes = 2 * maxBlockBytes
	maxMessageBytes   = 7700
)

// content is what a message says, in Slack's markup.
type content struct {
	title, text, links string
	plain              bool
	linkNames          bool
	controls           *controls // may be nil
}

// style is what the bot and a webhook have in common in how they write.
type style struct {
	markup    *message.Markup
	LinkNames bool
}

func newStyle(markup *message.Markup, linkNames bool) style {
	if linkNames {
		markup = linkNamesMrkdwn
	}
	return style{markup, linkNames}
}

func (s style) Markup() *message.Markup { return s.markup }

func (s style) compose(r *message.Renderer, n notification.Notification) content {
	m := r.Render(n)
	if n.Plain {
		return content{title: m.Title, text: m.Text, plain: true, linkNames: s.LinkNames}
	}
	return content{
		title: icon(n) + " " + m.Title,
		text:  m.Text,
		links: s.linkLine(m.Links, min(maxBlockBytes, maxMessageBytes-len(m.Title)-len(m.Text))),

		linkNames: s.LinkNames,
	}
}

func (c content) digest() string {
	if c.controls == nil {
		return destination.Hash(c.title, c.text, c.links)
	}
	return destination.Hash(c.title, c.text, c.links, c.controls.subject.blockID(""), c.controls.first.Text.Text)
}

var channelMention = regexp.MustCompile(`<!(here|channel|everyone)[|>]`)

// callsChannel reports whether c, by its template or with the mention, addresses
// the whole channel. From a thread, that notifies nobody.
func (c content) callsChannel(mention string) bool {
	return slices.ContainsFunc([]string{mention, c.title, c.text}, channelMention.MatchString)
}

func icon(n notification.Notification) string {
	switch {
	case n.Kind == notification.Close && n.Ending == notification.Resolved:
		return ":white_check_mark:"
	case n.Kind == notification.Close:
		return ":white_circle:"
	case n.Kind == notification.Notice:
		return ":information_source:"
	case message.Recovering(n):
		return ":hourglass_flowing_sand:"
	case message.Muted(n):
		return ":no_bell:"
	case n.Acknowledged.Snoozed:
		return ":zzz:"
	case !n.Acknowledged.At.IsZero():
		return ":eyes:"
	case n.Severity == routing.Critical:
		return ":red_circle:"
	case n.Severity == routing.Error:
		return ":large_orange_circle:"
	case n.Severity == routing.Warning:
		return ":warning:"
	}
	return ":large_blue_circle:"
}

// linkLine leaves out the longest links until the rest fit.
func (s style) linkLine(links []message.Link, limit int) string {
	parts := make([]string, len(links))
	for i, l := range links {
		parts[i] = "<" + toEntities.Replace(l.URL) + "|" + s.markup.Escape(l.Label) + ">"
	}
	for {
		if line := strings.Join(parts, " · "); len(line) <= limit {
			return line
		}
		longest := slices.MaxFunc(parts, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == longest })
	}
}

// request is the body of a post or an edit.
type request struct {
	Channel     string  `json:"channel,omitempty"`
	TS          string  `json:"ts,omitempty"`
	ThreadTS    string  `json:"thread_ts,omitempty"`
	Broadcast   bool    `json:"reply_broadcast,omitempty"`
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks,omitempty"`
	Parse       string  `json:"parse"`
	LinkNames   bool    `json:"link_names,omitempty"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
}

type block struct {
	Type     string         `json:"type"`
	Text     textObject     `json:"text,omitzero"`
	BlockID  string         `json:"block_id,omitempty"`
	Elements []blockElement `json:"elements,omitempty"`
}

type textObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim"`
}

// flat lays c out without blocks, with the mention, which may be empty, after the title.
func (c content) flat(mention string) request {
	lines := slices.DeleteFunc([]string{c.heading(mention), c.text, c.links}, func(line string) bool { return line == "" })
	return request{Text: strings.Join(lines, "\n"), Parse: "none", LinkNames: c.linkNames}
}

func (c content) heading(mention string) string { return strings.TrimSpace(c.title + " " + mention) }

// request is flat, but in blocks unless c is plain.
func (c content) request(mention string) request {
	r := c.flat(mention)
	if c.plain {
		return r
	}
	// Slack makes a bare "@here" live unless it is verbatim.
	markup := func(text string) textObject { return textObject{Type: "mrkdwn", Text: text, Verbatim: !c.linkNames} }
	r.Text = c.heading(mention)
	r.Blocks = []block{{Type: "section", Text: markup(r.Text)}}
	for _, text := range sections(c.text) {
		r.Blocks = append(r.Blocks, block{Type: "section", Text: markup(text)})
	}
	if c.links != "" {
		r.Blocks = append(r.Blocks, block{Type: "context", Elements: []blockElement{markup(c.links)}})
	}
	if c.controls != nil {
		r.Blocks = append(r.Blocks, c.controls.block(c.digest()))
	}
	return r
}

var anyMention = regexp.MustCompile(`<(@|!(here|channel|everyone|subteam))[^<>\n]*>`)

// cut shortens markup as message.CutText does, and never inside an entity, a link or a mention.
// The mentions that would be lost follow the cut, in up to half of the room.
func cut(markup string, limit int) string {
	short := message.CutAround(unbreakable, markup, limit)
	if short == markup {
		return markup
	}
	var lost string
	for {
		before := lost
		for _, mention := range anyMention.FindAllString(markup, -1) {
			if !strings.Contains(short, mention) && !strings.Contains(lost, mention) && len(lost)+len(mention) < limit/2 {
				lost += " " + mention
			}
		}
		if lost == before {
			return short + lost
		}
		short = message.CutAround(unbreakable, markup, limit-len(lost))
	}
}

// sections splits text into pieces that each fit in a block, and loses nothing.
func sections(text string) (pieces []string) {
	for len(text) > maxBlockBytes {
		var piece string
		piece, text = message.SplitAround(unbreakable, text, maxBlockBytes)
		pieces = append(pieces, piece)
	}
	return slices.DeleteFunc(append(pieces, text), func(piece string) bool { return strings.TrimSpace(piece) == "" })
}
