package fake

import (
	"regexp"
	"slices"
	"strings"
)

// Message is a Slack post, reply or edit.
type Message struct {
	Channel   string  `json:"channel"`
	TS        string  `json:"ts"`
	ThreadTS  string  `json:"thread_ts"`
	Broadcast bool    `json:"reply_broadcast"`
	Text      string  `json:"text"`
	Blocks    []Block `json:"blocks"`
}

// Block is a section, header or context block.
type Block struct {
	Type     string       `json:"type"`
	Text     *TextObject  `json:"text"`
	Fields   []TextObject `json:"fields"`
	Elements []TextObject `json:"elements"`
}

// TextObject is text in a block.
type TextObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim"`
}

func (b Block) textObjects() []TextObject {
	objects := slices.Concat(b.Fields, b.Elements)
	if b.Text != nil {
		objects = slices.Insert(objects, 0, *b.Text)
	}
	return objects
}

// Shown is the text of the blocks, a line each, or Text if there are none.
func (m Message) Shown() string {
	if len(m.Blocks) == 0 {
		return m.Text
	}
	var lines []string
	for _, b := range m.Blocks {
		for _, o := range b.textObjects() {
			lines = append(lines, o.Text)
		}
	}
	return strings.Join(lines, "\n")
}

var (
	mentionSequence = regexp.MustCompile(`<[!@#][^>]*>`)
	linkSequence    = regexp.MustCompile(`<[^!@#>][^>]*>`)
	wholeChannel    = regexp.MustCompile(`^(<!|@)(here|channel|everyone)\b`)
	bareMention     = regexp.MustCompile(`@(here|channel|everyone)\b`)
)

// Mentions lists, once each, the mentions that Slack would act on.
func (m Message) Mentions() []string { return m.live(mentionSequence, bareMention) }

// Links lists, once each, the link sequences, as "<URL|label>".
func (m Message) Links() []string { return m.live(linkSequence, linkSequence) }

// live finds sequence in all markup, and bare in what is not verbatim.
func (m Message) live(sequence, bare *regexp.Regexp) []string {
	found := sequence.FindAllString(m.Text, -1)
	for _, b := range m.Blocks {
		for _, o := range b.textObjects() {
			if o.Type != "mrkdwn" {
				continue
			}
			found = append(found, sequence.FindAllString(o.Text, -1)...)
			if !o.Verbatim {
				found = append(found, bare.FindAllString(o.Text, -1)...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// problem measures in bytes, the stricter reading of Slack's limits.
func (m Message) problem() string {
	return firstBroken(
		rule{m.Text != "" || len(m.Blocks) > 0, "no_text"},
		rule{len(m.Text) <= 4000, "msg_too_long"},
		rule{len(m.Blocks) <= 50 && !slices.ContainsFunc(m.Blocks, Block.invalid), "invalid_blocks"},
		rule{len(m.Shown()) <= 8000, "msg_blocks_too_long"},
	)
}

func (b Block) invalid() bool {
	limit := 3000
	if b.Type == "header" {
		limit = 150
	}
	objects := b.textObjects()
	return len(objects) == 0 || len(b.Fields) > 10 || len(b.Elements) > 10 ||
		slices.ContainsFunc(objects, func(o TextObject) bool { return o.Text == "" || len(o.Text) > limit }) ||
		slices.ContainsFunc(b.Fields, func(o TextObject) bool { return len(o.Text) > 2000 })
}
