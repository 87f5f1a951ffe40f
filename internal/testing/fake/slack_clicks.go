package fake

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// SlackSigningSecret is what the fake's app signs with.
const SlackSigningSecret = "not-a-real-signing-secret"

const (
	responsePath    = "/actions/T0/1/"
	maxResponseUses = 5
)

// Element is text in a context block, or a button or menu in an actions block.
type Element struct {
	TextObject
	Control *Control // nil for text
}

// Control is a button or a menu.
type Control struct {
	Type        string                                           `json:"type"`
	ActionID    string                                           `json:"action_id"`
	Text        TextObject                                       `json:"text"`
	Placeholder TextObject                                       `json:"placeholder"`
	Value       string                                           `json:"value"`
	Style       string                                           `json:"style"`
	Options     []Option                                         `json:"options"`
	Confirm     *struct{ Title, Text, Confirm, Deny TextObject } `json:"confirm"`
}

// Option is an entry of a menu.
type Option struct {
	Text  TextObject `json:"text"`
	Value string     `json:"value"`
}

// UnmarshalJSON tells the two kinds apart by their type.
func (e *Element) UnmarshalJSON(data []byte) error {
	var kind struct{ Type string }
	if err := json.Unmarshal(data, &kind); err != nil {
		return err
	}
	if kind.Type == "mrkdwn" || kind.Type == "plain_text" {
		return json.Unmarshal(data, &e.TextObject)
	}
	return json.Unmarshal(data, &e.Control)
}

func (o TextObject) plainWithin(limit int) bool {
	return o.Type == "plain_text" && o.Text != "" && len(o.Text) <= limit && !o.Verbatim
}

func (c *Control) valid() bool {
	if c == nil || len(c.ActionID) > 255 {
		return false
	}
	if ask := c.Confirm; ask != nil &&
		(!ask.Title.plainWithin(100) || !ask.Text.plainWithin(300) || !ask.Confirm.plainWithin(30) || !ask.Deny.plainWithin(30)) {
		return false
	}
	if c.Type == "button" {
		return c.Text.plainWithin(75) && len(c.Value) <= 2000 && slices.Contains([]string{"", "primary", "danger"}, c.Style)
	}
	return c.Type == "static_select" && c.Placeholder.plainWithin(150) && len(c.Options) > 0 && len(c.Options) <= 100 &&
		!slices.ContainsFunc(c.Options, func(o Option) bool { return !o.Text.plainWithin(75) || len(o.Value) > 75 })
}

func (b Block) invalidActions() bool {
	ids := map[string]bool{}
	for _, e := range b.Elements {
		if !e.Control.valid() || ids[e.Control.ActionID] {
			return true
		}
		ids[e.Control.ActionID] = true
	}
	return len(ids) == 0 || len(ids) > 25 || len(b.BlockID) > 255
}

// Controls lists the message's buttons and menus by their labels. One that asks first ends in "?".
func (m Message) Controls() (labels []string) {
	for _, b := range m.Blocks {
		for _, e := range b.Elements {
			if c := e.Control; c != nil && c.Confirm != nil {
				labels = append(labels, c.Text.Text+c.Placeholder.Text+"?")
			} else if c != nil {
				labels = append(labels, c.Text.Text+c.Placeholder.Text)
			}
		}
	}
	return labels
}

// Click is a block_actions payload.
type Click []byte

// Click is what Slack would send if user chose the button or the option with this
// label. m may be a message as it stood earlier.
func (s *Slack) Click(t testing.TB, m Message, user, label string) Click {
	t.Helper()
	now := time.Now()
	action := m.action(label)
	if action == nil {
		t.Fatalf("the message has no %q, only %q", label, m.Controls())
	}
	action["action_ts"] = fmt.Sprintf("%d.%06d", now.Unix(), now.Nanosecond()/1000)
	payload, _ := json.Marshal(map[string]any{ // only strings
		"type": "block_actions", "api_app_id": "A0", "team": nil, "trigger_id": "1.2.x",
		"user":         map[string]string{"id": fmt.Sprintf("U%X", user), "username": user},
		"container":    map[string]string{"type": "message", "message_ts": m.TS, "channel_id": SlackChannelID},
		"response_url": fmt.Sprint(s.URL, responsePath, now.UnixNano()),
		"actions":      []any{action},
	})
	return payload
}

func (m Message) action(label string) map[string]any {
	for _, b := range m.Blocks {
		for _, e := range b.Elements {
			c := e.Control
			if c == nil {
				continue
			}
			action := map[string]any{"type": c.Type, "block_id": b.BlockID, "action_id": c.ActionID}
			if i := slices.IndexFunc(c.Options, func(o Option) bool { return o.Text.Text == label }); i >= 0 {
				action["selected_option"] = c.Options[i]
				return action
			} else if c.Text.Text == label {
				action["value"] = c.Value
				return action
			}
		}
	}
	return nil
}

// Signed is the request to address that delivers the click.
func (c Click) Signed(t testing.TB, address, secret string, sent time.Time) *http.Request {
	t.Helper()
	body := []byte(url.Values{"payload": {string(c)}}.Encode())
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(fmt.Appendf(nil, "v0:%d:%s", sent.Unix(), body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("X-Slack-Request-Timestamp", fmt.Sprint(sent.Unix()))
	r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return r
}

// respond takes a post to a response_url.
func (s *Slack) respond(r Request, m Message, contentProblem string) reply {
	var options struct {
		Type    string `json:"response_type"`
		Replace *bool  `json:"replace_original"`
	}
	_ = json.Unmarshal(r.Body, &options) // contentProblem has it
	s.responses[r.Path]++
	if problem := firstBroken(
		rule{contentProblem == "", contentProblem},
		rule{options.Replace != nil && !*options.Replace, "a response may overwrite the message"},
		rule{options.Type != "in_channel", "a response is shown to the channel"},
		rule{s.responses[r.Path] <= maxResponseUses, "used_url"},
		rule{!strings.Contains(r.Header.Get("Authorization"), SlackToken), "a response carries the token"},
	); problem != "" {
		return s.refuse(problem, reply{http.StatusBadRequest, problem})
	}
	s.state.Ephemeral = append(s.state.Ephemeral, m)
	return reply{http.StatusOK, "ok"}
}
