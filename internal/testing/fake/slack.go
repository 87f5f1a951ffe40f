package fake

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// What the Slack fake accepts. Any channel name exists, and leads to
// SlackChannelID until RemakeChannel.
const (
	SlackToken       = "xoxb-not-a-real-token"
	SlackChannelID   = "C0123456789"
	SlackWebhookPath = "/services/T0/B0/not-a-real-secret"
)

// SlackState is what the fake has accepted.
type SlackState struct {
	Posts    []Message // at top level, as first posted, by the bot or the webhook
	Replies  []Message
	Edits    []Message
	Current  map[string]Message // the bot's messages as they stand, by ts
	Mentions []string           // the live ones in posts and replies; edits notify nobody, nor does <!here> in a thread

	Ephemeral []Message // shown to one person
	// Sockets are open now, Hellos have been, and SocketsRefused were one too many.
	Sockets, Hellos, SocketsRefused int
	Receipts                        int // envelopes acknowledged
}

func (s SlackState) clone() SlackState {
	s.Posts, s.Replies, s.Edits = slices.Clone(s.Posts), slices.Clone(s.Replies), slices.Clone(s.Edits)
	s.Current, s.Mentions, s.Ephemeral = maps.Clone(s.Current), slices.Clone(s.Mentions), slices.Clone(s.Ephemeral)
	return s
}

func (s SlackState) String() string {
	return fmt.Sprintf("%d posts, %d replies, %d edits, %d mentions", len(s.Posts), len(s.Replies), len(s.Edits), len(s.Mentions))
}

// Slack is the Web API, Socket Mode and one incoming webhook. It takes JSON only.
type Slack struct {
	Server[SlackState]
	APIURL, WebhookURL string

	channel   string // the id that names lead to
	archived  []string
	sockets   socketMode
	responses map[string]int // uses of each response_url
}

// NewSlack starts a fake that stops with the test.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{channel: SlackChannelID, responses: map[string]int{}}
	s.state.Current = map[string]Message{}
	s.start(t, s.route)
	s.startSockets(t)
	s.APIURL, s.WebhookURL = s.URL+"/api/", s.URL+SlackWebhookPath
	return s
}

// Delete removes a message as a person would.
func (s *Slack) Delete(ts string) { s.update(func() { delete(s.state.Current, ts) }) }

// RemakeChannel archives the channel, and gives its name to a new one.
func (s *Slack) RemakeChannel() {
	s.update(func() {
		s.archived = append(s.archived, s.channel)
		s.channel = fmt.Sprintf("C%010d", len(s.archived))
		clear(s.state.Current)
	})
}

func (s *Slack) route(r Request) reply {
	var m Message
	problem := "invalid_json"
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && json.Unmarshal(r.Body, &m) == nil {
		problem = m.problem(r.Path == SlackWebhookPath)
	}
	method, isAPI := strings.CutPrefix(r.Path, "/api/")
	switch {
	case method == "apps.connections.open":
		return s.openConnection(r.Header)
	case strings.HasPrefix(r.Path, responsePath):
		return s.respond(r, m, problem)
	case isAPI:
		return s.call(method, r.Header, m, problem)
	case r.Path != SlackWebhookPath:
		return s.refuse("no_service", reply{http.StatusNotFound, "no_service"})
	case problem != "":
		return s.refuse(problem, reply{http.StatusBadRequest, "invalid_payload"})
	}
	s.post(m)
	return reply{http.StatusOK, "ok"}
}

func (s *Slack) call(method string, header http.Header, m Message, contentProblem string) reply {
	isUpdate := method == "chat.update"
	// A sender cannot know of the archiving, so it breaks no rule.
	if archived := slices.Contains(s.archived, m.Channel); archived && isUpdate {
		return apiError("is_inactive")
	} else if archived {
		return apiError("is_archived")
	}
	if problem := firstBroken(
		rule{header.Get("Authorization") == "Bearer "+SlackToken, "invalid_auth"},
		rule{isUpdate || method == "chat.postMessage" || method == "chat.postEphemeral", "unknown_method"},
		rule{method != "chat.postEphemeral" || m.User != "", "user_not_found"},
		rule{contentProblem == "", contentProblem},
		rule{m.Channel == s.channel || (m.Channel != "" && !isUpdate), "channel_not_found"},
	); problem != "" {
		return s.refuse(problem, apiError(problem))
	}

	if method == "chat.postEphemeral" {
		s.state.Ephemeral = append(s.state.Ephemeral, m)
	} else if !isUpdate {
		m.TS = fmt.Sprintf("1700000000.%06d", len(s.state.Posts)+len(s.state.Replies)+1)
		s.state.Current[m.TS] = s.post(m)
	} else if current, found := s.state.Current[m.TS]; found {
		current.Text, current.Blocks = m.Text, m.Blocks
		s.state.Current[m.TS] = current
		s.state.Edits = append(s.state.Edits, m)
	} else {
		return apiError("message_not_found") // a sender cannot know, so it breaks no rule
	}
	return jsonReply(http.StatusOK, map[string]any{"ok": true, "channel": s.channel, "ts": m.TS})
}

func (s *Slack) post(m Message) Message {
	if _, found := s.state.Current[m.ThreadTS]; found {
		s.state.Mentions = append(s.state.Mentions, slices.DeleteFunc(m.Mentions(), wholeChannel.MatchString)...)
		s.state.Replies = append(s.state.Replies, m)
		return m
	}
	m.ThreadTS = "" // Slack is believed to post it at top level
	s.state.Mentions = append(s.state.Mentions, m.Mentions()...)
	s.state.Posts = append(s.state.Posts, m)
	return m
}

func (s *Slack) refuse(problem string, with reply) reply {
	s.broken = append(s.broken, problem)
	return with
}

func apiError(code string) reply {
	return jsonReply(http.StatusOK, map[string]any{"ok": false, "error": code})
}

// Message is a Slack post, reply or edit.
type Message struct {
	Channel   string  `json:"channel"`
	User      string  `json:"user"`
	TS        string  `json:"ts"`
	ThreadTS  string  `json:"thread_ts"`
	Broadcast bool    `json:"reply_broadcast"`
	Text      string  `json:"text"`
	Blocks    []Block `json:"blocks"`
}

// Block is a section, header, context or actions block.
type Block struct {
	Type     string       `json:"type"`
	Text     *TextObject  `json:"text"`
	Fields   []TextObject `json:"fields"`
	Elements []Element    `json:"elements"`
	BlockID  string       `json:"block_id"`
}

// TextObject is text in a block.
type TextObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim"`
}

func (b Block) textObjects() []TextObject {
	objects := slices.Clone(b.Fields)
	for _, e := range b.Elements {
		if e.Control == nil {
			objects = append(objects, e.TextObject)
		}
	}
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
func (m Message) problem(byWebhook bool) string {
	return firstBroken(
		rule{m.Text != "" || len(m.Blocks) > 0, "no_text"},
		rule{len(m.Text) <= 4000 || byWebhook && len(m.Blocks) == 0, "msg_too_long"},
		rule{len(m.Blocks) <= 50 && !slices.ContainsFunc(m.Blocks, Block.invalid), "invalid_blocks"},
		rule{len(m.Shown()) <= 8000, "msg_blocks_too_long"},
	)
}

func (b Block) invalid() bool {
	if b.Type == "actions" {
		return b.invalidActions()
	}
	limit := 3000
	if b.Type == "header" {
		limit = 150
	}
	objects := b.textObjects()
	return len(objects) == 0 || len(b.Fields) > 10 || len(b.Elements) > 10 ||
		slices.ContainsFunc(objects, func(o TextObject) bool { return o.Text == "" || len(o.Text) > limit }) ||
		slices.ContainsFunc(b.Fields, func(o TextObject) bool { return len(o.Text) > 2000 })
}
