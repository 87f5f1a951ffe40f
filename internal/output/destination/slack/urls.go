package slack

import (
	"regexp"
	"strings"

	"github.com/alertgate/alertgate/internal/core/clip"
)

const (
	linkOrMention = `<[^<>\s][^<>\n]*>`
	code          = "(?s:```.*?```)|`[^`\n]+`"
)

var (
	// The first three are matched only to pass over the URLs inside them. A bare URL
	// ends at any entity but that of "&", and takes along a "<" that stands before it.
	urlOrMarkup = regexp.MustCompile(linkOrMention + "|" + code + "|" +
		"(?:&lt;)?(?i:https?)://(?:&amp;|&[\\w.-]*=|[^&\\s\\pZ<>`])+")
	fromEntities = strings.NewReplacer("&amp;", "&")
	// siteOf matches a URL with a host, and no credentials that could pass for one.
	siteOf = regexp.MustCompile(`^[^/]+//[^/?#@]+([/?#]|$)`)
)

// linkURLs makes each bare URL in markup a link, which Slack does not do in verbatim
// text. A link has no label, so it shows where it leads.
func linkURLs(markup string) string {
	if !strings.Contains(markup, "://") { // most text has none, and the search is slow
		return markup
	}
	return urlOrMarkup.ReplaceAllStringFunc(markup, func(match string) string {
		if match[0] == '<' || match[0] == '`' {
			return match
		}
		text, bracketed := strings.CutPrefix(match, "&lt;")
		before, text := match[:len(match)-len(text)], fromEntities.Replace(text)
		address, _, _ := strings.Cut(text, "](") // of a Markdown link
		address, _, _ = strings.Cut(address, "]"+breaker+"(")
		if bracketed {
			address, _, _ = strings.Cut(address, "|") // a label stays text
		}
		address = trimPunctuation(address)
		if !siteOf.MatchString(address) || strings.Contains(address, clip.Ellipsis) { // a cut URL leads elsewhere
			return match
		}
		return before + "<" + toEntities.Replace(strings.ReplaceAll(address, "|", "%7C")) + ">" + toEntities.Replace(text[len(address):])
	})
}

// trimPunctuation takes off the end of a URL what belongs to the sentence around it.
func trimPunctuation(address string) string {
	unopened := map[byte]int{}
	for _, pair := range []string{"()", "[]", "{}"} {
		unopened[pair[1]] = strings.Count(address, pair[1:]) - strings.Count(address, pair[:1])
	}
	for {
		address = strings.TrimRight(address, `.,;:!?'"*_~`)
		last := address[len(address)-1] // the scheme is never trimmed
		if unopened[last] <= 0 {
			return address
		}
		unopened[last]--
		address = address[:len(address)-1]
	}
}
