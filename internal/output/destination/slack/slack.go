// Package slack delivers to Slack, as a bot or through an incoming webhook.
package slack

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
)

const defaultAPIURL = "https://slack.com/api/"

// Read reads the keys under slack.
func Read(b *strictyaml.Block) destination.Provider {
	token, url := b.Secret("token", nil), b.Secret("webhook_url", strictyaml.CheckHTTPURL)
	mention, channel, apiURL := readMention(b.Get("mention")), b.Get(channelKey), b.Get("api_url")
	app, linkNames := readClickSecrets(b), b.Get("link_names").Boolean()
	switch {
	case token.IsSet() == url.IsSet():
		b.Errorf("needs exactly one of token (a bot) and webhook_url (an incoming webhook), or its _file twin")
	case token.IsSet():
		app.Token, app.APIURL = token, strings.TrimRight(apiURL.HTTPURL(defaultAPIURL), "/")
		return bot{app: app, Mention: mention, style: newStyle(mrkdwn, linkNames), channelSetting: newChannelSetting(channel.Name(""), channel)}
	case apiURL.Present():
		apiURL.Errorf("has no effect on an incoming webhook, whose URL fixes where it posts; remove it, or use a bot token")
	case app.takesClicks():
		b.Warnf("app_token and signing_secret have no effect on an incoming webhook, whose messages get no buttons; remove them, or use a bot token")
	}
	return webhook{URL: url, Mention: mention, style: newStyle(webhookMrkdwn, linkNames), channelSetting: newChannelSetting(strings.TrimSpace(channel.Text("")), channel)}
}

// mentionWord matches Slack's markup, or a word outside it.
var mentionWord = regexp.MustCompile(`<[^>]*>|[^\s,<]+`)

// readMention returns Slack's markup, in which "@here" is written "<!here>".
func readMention(v strictyaml.Value) string {
	return mentionWord.ReplaceAllStringFunc(v.Text(""), func(word string) string {
		switch name, isMention := strings.CutPrefix(strings.ToLower(word), "@"); {
		case !isMention:
		case name == "here" || name == "channel" || name == "everyone":
			return "<!" + name + ">"
		default:
			v.Warnf("Slack notifies nobody who is mentioned by name; use the id, as in <@U123> for a person or <!subteam^S123> for a group")
		}
		return word
	})
}

// answer is a reply of the Web API, or a webhook's one word in the same shape.
type answer struct {
	OK      bool   `json:"ok"`
	Error   string `json:"error"`
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	URL     string `json:"url"`
}

// readAnswer takes a body that is no JSON for an error code.
func readAnswer(resp *destination.Response) answer {
	var a answer
	if json.Unmarshal(resp.Body, &a) != nil {
		return answer{Error: string(bytes.TrimSpace(resp.Body))}
	}
	return a
}

// failure reports resp, from which a was read, as an attempt that did not deliver.
func (a answer) failure(resp *destination.Response) *destination.Failure {
	reason := a.reason()
	if reason == "" || resp.Status == http.StatusTooManyRequests || resp.Status >= http.StatusInternalServerError {
		reason = resp.Reason()
	}
	return resp.Failure(reason)
}

// reason is empty for other codes. Slack's list is open-ended, so those are
// judged by the status, and retried if that is 200.
func (a answer) reason() destination.Reason {
	switch a.Error {
	case "ratelimited", "rate_limited":
		return destination.RateLimited
	case "request_timeout":
		return destination.Timeout
	case "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text", "block_mismatch",
		"invalid_attachments", "too_many_attachments", "attachment_payload_limit_exceeded", "markdown_text_conflict",
		"invalid_payload", "invalid_arguments", "invalid_arg_name", "invalid_array_arg", "invalid_json", "json_not_object":
		return destination.Content
	case "not_authed", "invalid_auth", "invalid_token", "token_revoked", "token_expired", "account_inactive",
		"missing_scope", "not_allowed_token_type", "no_permission", "access_denied", "accesslimited",
		"team_access_not_granted", "team_not_found", "team_disabled", "no_team", "ekm_access_denied",
		"no_active_hooks", "no_service", "no_service_id", "action_prohibited", "message_limit_exceeded":
		return destination.Credential
	}
	if a.refusesChannel() {
		return destination.Credential
	}
	return ""
}

// refusesChannel reports a failure that other channels need not have.
func (a answer) refusesChannel() bool {
	switch a.Error {
	case "user_not_found", "channel_is_archived", "restricted_action", "restricted_action_thread_only_channel", "posting_to_general_channel_denied":
		return true
	}
	return a.channelLost()
}

// channelLost reports that the bot can no longer write to the channel with this
// id. The configured name may lead to another by now.
func (a answer) channelLost() bool {
	switch a.Error {
	case "is_archived", "is_inactive", "channel_not_found", "not_in_channel", "restricted_action_read_only_channel":
		return true
	}
	return false
}

func (a answer) cannotEdit() bool {
	return a.Error == "message_not_found" || a.Error == "cant_update_message" || a.Error == "edit_window_closed"
}

func (a answer) cannotThread() bool {
	switch a.Error {
	case "cannot_reply_to_message", "restricted_action_thread_locked", "restricted_action_non_threadable_channel",
		"thread_not_found", "message_not_found":
		return true
	}
	return false
}
