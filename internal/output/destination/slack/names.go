package slack

import (
	"regexp"
	"strings"
)

// Slack with link_names, and Mattermost always, act on a bare "@name". Mattermost
// also reads Markdown's links. A zero-width space breaks both up in alert text.
const breaker = "\u200b"

var (
	// An "@" inside a word, as in an email address, or before a space is matched only to pass over it.
	bareMarkup = regexp.MustCompile(`[a-zA-Z0-9]?@ ?|\]\(`)
	rejoin     = strings.NewReplacer("@"+breaker, "@", "]"+breaker, "]")
	linkTarget = regexp.MustCompile(`<(?i:https?)://[^<>|\s]+`)
)

func breakBareMarkup(text string) string {
	return bareMarkup.ReplaceAllStringFunc(text, func(match string) string {
		if match == "@" || match == "](" {
			return match[:1] + breaker + match[1:]
		}
		return match
	})
}

// rejoinLinks undoes breakBareMarkup in the addresses of links.
func rejoinLinks(markup string) string {
	return linkTarget.ReplaceAllStringFunc(markup, rejoin.Replace)
}

// Links, mentions and code are matched only to pass over them.
var bareChannelMention = regexp.MustCompile(linkOrMention + "|" + code + `|\B@(here|channel|everyone)[\w-]*`)

// spellMentions writes "@here" as "<!here>", which is kept when text is cut and is not sent to a thread.
func spellMentions(markup string) string {
	return bareChannelMention.ReplaceAllStringFunc(markup, func(match string) string {
		if match == "@here" || match == "@channel" || match == "@everyone" {
			return "<!" + match[1:] + ">"
		}
		return match
	})
}
