package slack

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// Control is a button or a menu of a message: its action_id. Messages outlive a
// release, so the values must not change.
type Control string

// The controls.
const (
	Acknowledge   Control = "acknowledge"
	Unacknowledge Control = "unacknowledge"
	Snooze        Control = "snooze"
	Close         Control = "close"
)

var snoozes = []option{
	{plain("30 minutes"), "30m"},
	{plain("1 hour"), "1h"},
	{plain("4 hours"), "4h"},
	{plain("12 hours"), "12h"},
	{plain("1 day"), "24h"},
	{plain("3 days"), "72h"},
}

// Subject is what a message's controls act on. It travels in their block_id,
// since a menu's values are too short for it.
type Subject struct {
	Fingerprint fingerprint.Fingerprint
	OpenedAt    time.Time
	// Severity is what the message showed. It is zero in a message of the earlier form.
	Severity    routing.Severity
	destination string // a hash, since a name may be of any length
}

// IsAt reports whether the message was posted for the destination with this name.
func (s Subject) IsAt(name string) bool { return s.destination == destination.Hash(name) }

const blockPrefix = "alertgate"

// blockID has the message's digest, since Slack wants a new id with each edit.
func (s Subject) blockID(digest string) string {
	return fmt.Sprintf("%s/%s/%s/%d/%s/%s", blockPrefix, s.Fingerprint, s.destination, s.OpenedAt.UnixMilli(), digest, s.Severity)
}

func parseBlockID(id string) (Subject, bool) {
	parts := strings.Split(id, "/")
	if len(parts) < 5 || len(parts) > 6 || parts[0] != blockPrefix || parts[1] == "" {
		return Subject{}, false
	}
	millis, err := strconv.ParseInt(parts[3], 10, 64)
	s := Subject{Fingerprint: fingerprint.Fingerprint(parts[1]), destination: parts[2], OpenedAt: time.UnixMilli(millis)}
	if err == nil && len(parts) == 6 {
		err = s.Severity.UnmarshalText([]byte(parts[5]))
	}
	return s, err == nil && millis > 0
}

// controls are what can be done from a message.
type controls struct {
	subject Subject
	first   element // acknowledges, or takes that back
	closes  string  // what Close does
}

// controlsFor returns nil unless n is about an open incident.
func controlsFor(n notification.Notification) *controls {
	if n.Kind == notification.Close || n.Kind == notification.Notice || n.Over != 0 || n.FirstSeenKind != "" || n.OpenedAt.IsZero() {
		return nil
	}
	c := &controls{
		subject: Subject{Fingerprint: n.Fingerprint, OpenedAt: n.OpenedAt, Severity: n.Severity, destination: destination.Hash(n.Destination)},
		closes:  message.Closing(n, "here, and wherever nothing else fires"),
	}
	switch {
	case n.Acknowledged.Snoozed:
		c.first = button(Unacknowledge, "End snooze", "")
	case !n.Acknowledged.At.IsZero():
		c.first = button(Unacknowledge, "Take back", "")
	default:
		c.first = button(Acknowledge, "Acknowledge", "primary")
	}
	return c
}

func (c *controls) block(digest string) block {
	closing := button(Close, "Close", "")
	closing.Confirm = &confirmation{
		Title:   plain("Close this incident?"),
		Text:    plain(c.closes),
		Confirm: plain("Close"), Deny: plain("Cancel"), Style: "danger",
	}
	menu := element{Type: "static_select", ActionID: Snooze, Placeholder: plain("Snooze"), Options: snoozes}
	return block{Type: "actions", BlockID: c.subject.blockID(digest), Elements: []blockElement{c.first, menu, closing}}
}

// element is a button or a menu.
type element struct {
	Type        string        `json:"type"`
	ActionID    Control       `json:"action_id"`
	Text        plainText     `json:"text,omitzero"`
	Style       string        `json:"style,omitempty"`
	Confirm     *confirmation `json:"confirm,omitempty"`
	Placeholder plainText     `json:"placeholder,omitzero"`
	Options     []option      `json:"options,omitempty"`
}

// blockElement is what a context block or an actions block lists.
type blockElement interface{ isBlockElement() }

func (element) isBlockElement()    {}
func (textObject) isBlockElement() {}

func button(c Control, label, style string) element {
	return element{Type: "button", ActionID: c, Text: plain(label), Style: style}
}

type confirmation struct {
	Title   plainText `json:"title"`
	Text    plainText `json:"text"`
	Confirm plainText `json:"confirm"`
	Deny    plainText `json:"deny"`
	Style   string    `json:"style"`
}

type option struct {
	Text  plainText `json:"text"`
	Value string    `json:"value"`
}

// plainText is no textObject, since Slack refuses verbatim on it.
type plainText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func plain(text string) plainText { return plainText{Type: "plain_text", Text: text} }
