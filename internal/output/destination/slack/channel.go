package slack

import (
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
)

const (
	channelKey      = "channel"
	maxChannelBytes = 255
)

// channelSetting is the key channel: a name, an id, or a template that gives one.
type channelSetting struct {
	Channel string
	// template is nil unless Channel is one.
	template *strictyaml.Value
}

func newChannelSetting(text string, at strictyaml.Value) channelSetting {
	if strings.Contains(text, "{{") {
		return channelSetting{text, &at}
	}
	return channelSetting{Channel: text}
}

// Templates implements destination.Templated.
func (s channelSetting) Templates() []destination.Template {
	if s.template == nil {
		return nil
	}
	return []destination.Template{{Name: channelKey, At: *s.template, Addresses: true}}
}

// render returns the channel of a lane that opens with n. It is empty if the template fails.
func (s channelSetting) render(r *message.Renderer, n notification.Notification) string {
	if s.template == nil {
		return s.Channel
	}
	if name := message.Line(r.Value(channelKey, n), maxChannelBytes); name != "#" {
		return name
	}
	return ""
}

// blame names the channel in a failure that is about a templated one, and keeps it to its lane.
func (s channelSetting) blame(a answer, channel string, failure *destination.Failure) {
	if s.template != nil && channel != "" && a.refusesChannel() {
		failure.Reason, failure.OfLane = destination.Credential, true
		failure.Detail += " (channel " + channel + ")"
	}
}

func noChannel() *destination.Failure {
	return &destination.Failure{Reason: destination.Credential, Detail: "the template of channel gives no name for this incident", OfLane: true}
}
