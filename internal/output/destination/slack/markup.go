package slack

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"text/template"

	"github.com/alertgate/alertgate/internal/output/message"
)

// Entities would not survive toUpper or a cut with printf, so while a template
// runs, the data's &, < and > are replaced by Unicode's small forms of them.
var (
	toEntities         = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	toStandIns         = strings.NewReplacer("&", "\uFE60", "<", "\uFE64", ">", "\uFE65")
	fromStandIns       = strings.NewReplacer("\uFE60", "&", "\uFE64", "<", "\uFE65", ">", "@"+breaker, "@", "]"+breaker, "]")
	standInsToEntities = strings.NewReplacer("\uFE60", "&amp;", "\uFE64", "&lt;", "\uFE65", "&gt;")
)

// linkFromData marks the "<" of <{{ .URL }}|label>, so that a value such as
// "!channel" cannot make a mention of it. Clean data has no such character.
const linkFromData = "<\x01"

var (
	mentionFromData = regexp.MustCompile(linkFromData + `([!@#])`)
	unbreakable     = regexp.MustCompile(linkOrMention + `|&(amp|lt|gt);|` + message.Unbreakable.String())
)

func unchanged(text string) string { return text }

var (
	mrkdwn = newMarkup(unchanged, unchanged)
	// webhookMrkdwn is also safe at services that copy Slack's webhooks.
	webhookMrkdwn   = newMarkup(breakBareMarkup, unchanged)
	linkNamesMrkdwn = newMarkup(breakBareMarkup, spellMentions)
)

// newMarkup passes alert text through disarm, and what templates give through finish.
func newMarkup(disarm, finish func(string) string) *message.Markup {
	mask := func(text string) string { return toStandIns.Replace(disarm(text)) }
	return &message.Markup{
		Escape:     func(text string) string { return toEntities.Replace(disarm(text)) },
		Cut:        cut,
		Link:       func(markup string) string { return rejoinLinks(linkURLs(markup)) },
		TitleBytes: maxTitleBytes, TextBytes: maxBlockBytes, StormTextBytes: maxStormTextBytes,
		Prepare: func(source string) string { return strings.ReplaceAll(source, "<{{", linkFromData+"{{") },
		Mask:    mask,
		Finish: func(output string) string {
			output = mentionFromData.ReplaceAllString(output, "&lt;$1")
			return finish(standInsToEntities.Replace(strings.ReplaceAll(output, linkFromData, "<")))
		},
		// Functions that encode or match get the real &, < and >. Those that decode mask their result.
		Funcs: template.FuncMap{
			"urlquery": func(args ...any) string {
				text, _ := url.QueryUnescape(template.URLQueryEscaper(args...)) // undoes a valid escape
				return url.QueryEscape(fromStandIns.Replace(text))
			},
			"base64encode": func(s string) string {
				return base64.URLEncoding.EncodeToString([]byte(fromStandIns.Replace(s)))
			},
			"match": func(pattern, s string) (bool, error) {
				return regexp.MatchString(pattern, fromStandIns.Replace(s))
			},
			"urlUnescape": func(s string) (string, error) {
				text, err := url.QueryUnescape(s)
				return mask(message.Clean(text)), err
			},
			"base64decode": func(s string) (string, error) {
				text, err := base64.URLEncoding.DecodeString(s)
				return mask(message.Clean(string(text))), err
			},
		},
	}
}
