package slack

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/output/message"
)

const maxUserBytes = 100

// ErrNoClick means that a payload is well formed, but not about one of our controls.
var ErrNoClick = errors.New("not a click on one of alertgate's controls")

// Click is someone's use of a Control.
type Click struct {
	Subject
	Control Control
	For     time.Duration // of a Snooze
	// User is a name to show, as one line of text.
	User string
	// ID is the same each time that this click is delivered.
	ID string
	At time.Time

	userID, channel, responseURL string
}

type blockActions struct {
	Type string `json:"type"`
	User struct {
		ID       string `json:"id"`
		Username string `json:"username"`
		Name     string `json:"name"`
	} `json:"user"`
	Container struct {
		MessageTS string `json:"message_ts"`
		ChannelID string `json:"channel_id"`
	} `json:"container"`
	ResponseURL string `json:"response_url"`
	Actions     []struct {
		BlockID  string  `json:"block_id"`
		ActionID Control `json:"action_id"`
		ActionTS string  `json:"action_ts"`
		Selected struct {
			Value string `json:"value"`
		} `json:"selected_option"`
	} `json:"actions"`
}

// ParseClick reads an interaction payload. Its errors quote none of it.
func ParseClick(payload []byte) (Click, error) {
	var p blockActions
	if json.Unmarshal(payload, &p) != nil {
		return Click{}, errors.New("the payload is not an interaction in JSON")
	}
	if p.Type != "block_actions" || len(p.Actions) == 0 {
		return Click{}, ErrNoClick
	}
	action := p.Actions[0]
	subject, ours := parseBlockID(action.BlockID)
	if !ours {
		return Click{}, ErrNoClick
	}
	sinceEpoch, err := time.ParseDuration(action.ActionTS + "s")
	if err != nil || sinceEpoch <= 0 || p.User.ID == "" {
		return Click{}, errors.New("the click lacks its user or its time")
	}
	c := Click{
		Subject: subject, Control: action.ActionID, At: time.Unix(0, 0).Add(sinceEpoch),
		User:   message.Line(cmp.Or(p.User.Username, p.User.Name, p.User.ID), maxUserBytes),
		ID:     strings.Join([]string{"slack", p.User.ID, p.Container.MessageTS, action.ActionTS}, " "),
		userID: p.User.ID, channel: p.Container.ChannelID, responseURL: p.ResponseURL,
	}
	switch c.Control {
	case Acknowledge, Unacknowledge, Close:
		return c, nil
	case Snooze:
		if !slices.ContainsFunc(snoozes, func(o option) bool { return o.Value == action.Selected.Value }) {
			return Click{}, errors.New("the length of the snooze is not on the menu")
		}
		c.For, err = time.ParseDuration(action.Selected.Value)
		return c, err
	}
	return Click{}, ErrNoClick
}
