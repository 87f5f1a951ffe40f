package slack

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"text/template"

	"github.com/alertgate/alertgate/internal/message"
)

// Entities would not survive toUpper or a cut with printf, so while a template
// runs, the data's &, < and > are replaced by Unicode's small forms of them.
var (
	toEntities         = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	toStandIns         = strings.NewReplacer("&", "\uFE60", "<", "\uFE64", ">", "\uFE65")
	fromStandIns       = strings.NewReplacer("\uFE60", "&", "\uFE64", "<", "\uFE65", ">")
	standInsToEntities = strings.NewReplacer("\uFE60", "&amp;", "\uFE64", "&lt;", "\uFE65", "&gt;")
)

// linkFromData marks the "<" of <{{ .URL }}|label>, so that a value such as
// "!channel" cannot make a mention of it. Clean data has no such character.
const linkFromData = "<\x01"

var (
	mentionFromData = regexp.MustCompile(linkFromData + `([!@#])`)
	unfinished      = regexp.MustCompile(`(<([^<>\s][^<>\n]*)?|&[a-z]{0,3})` + message.Ellipsis + `$`)
)

var mrkdwn = &message.Markup{
	Escape:  toEntities.Replace,
	Cut:     cut,
	Prepare: func(source string) string { return strings.ReplaceAll(source, "<{{", linkFromData+"{{") },
	Mask:    toStandIns.Replace,
	Finish: func(output string) string {
		output = mentionFromData.ReplaceAllString(output, "&lt;$1")
		return standInsToEntities.Replace(strings.ReplaceAll(output, linkFromData, "<"))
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
			return toStandIns.Replace(message.Clean(text)), err
		},
		"base64decode": func(s string) (string, error) {
			text, err := base64.URLEncoding.DecodeString(s)
			return toStandIns.Replace(message.Clean(string(text))), err
		},
	},
}

// cut shortens markup to at most limit bytes, never inside a character,
// an entity, a link or a mention.
func cut(markup string, limit int) string {
	if len(markup) <= limit {
		return markup
	}
	return unfinished.ReplaceAllLiteralString(message.Cut(markup, limit), message.Ellipsis)
}
