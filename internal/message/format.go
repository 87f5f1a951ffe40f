package message

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"text/template"
)

// format is how text is written for a kind of destination.
type format struct {
	escape func(text string) string
	cut    func(s string, limit int) string

	// A template is parsed from prepare(source) with funcs, runs on data that
	// went through mask, and has its output passed through finish.
	prepare, mask, finish func(string) string
	funcs                 template.FuncMap
}

func unchanged(s string) string { return s }

var plainText = &format{escape: unchanged, cut: cut, prepare: unchanged, mask: unchanged, finish: unchanged}

// Entities would not survive toUpper or a cut with printf, so while a template
// runs, the data's &, < and > are stood in for by their caseless small forms.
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
	unfinished      = regexp.MustCompile(`(<([^<>\s][^<>\n]*)?|&[a-z]{0,3})` + ellipsis + `$`)
)

var slackMarkup = &format{
	escape:  EscapeSlack,
	cut:     CutSlack,
	prepare: func(source string) string { return strings.ReplaceAll(source, "<{{", linkFromData+"{{") },
	mask:    toStandIns.Replace,
	finish: func(output string) string {
		output = mentionFromData.ReplaceAllString(output, "&lt;$1")
		return standInsToEntities.Replace(strings.ReplaceAll(output, linkFromData, "<"))
	},
	// What encodes or matches must see the real text, and what decodes must not bring markup back.
	funcs: template.FuncMap{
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
			return toStandIns.Replace(clean(text)), err
		},
		"base64decode": func(s string) (string, error) {
			text, err := base64.URLEncoding.DecodeString(s)
			return toStandIns.Replace(clean(string(text))), err
		},
	},
}

// EscapeSlack makes text inert in Slack's markup.
func EscapeSlack(text string) string { return toEntities.Replace(text) }

// CutSlack shortens markup to at most limit bytes, never inside a character,
// an entity, a link or a mention.
func CutSlack(markup string, limit int) string {
	if len(markup) <= limit {
		return markup
	}
	return unfinished.ReplaceAllLiteralString(cut(markup, limit), ellipsis)
}
