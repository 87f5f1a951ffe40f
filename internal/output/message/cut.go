package message

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const codeFence = "```"

// Unbreakable matches what plain text is never cut inside: a URL or a code fence.
var Unbreakable = regexp.MustCompile("(?i:https?)://[^\\s`]+|`+")

// CutText shortens prose to at most limit bytes. See CutAround.
func CutText(text string, limit int) string { return CutAround(Unbreakable, text, limit) }

// CutAround shortens text to at most limit bytes, after a line or a word if one ends
// near the limit, and never inside a match of unbreakable. It marks the cut, and
// closes a code block that the cut would leave open.
func CutAround(unbreakable *regexp.Regexp, text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(Ellipsis)
	if strings.Contains(text[:limit], codeFence) {
		end -= len(codeFence)
	}
	end = breakBefore(text, max(end, 0))
	near := text[:min(len(text), limit+2*maxURLBytes)] // enough to see the end of a link
	for _, match := range unbreakable.FindAllStringIndex(near, -1) {
		if match[0] < end && end < match[1] {
			end = match[0]
		}
	}
	if strings.Count(text[:end], codeFence)%2 == 1 {
		return text[:end] + Ellipsis + codeFence
	}
	return text[:end] + Ellipsis
}

// breakBefore gives up at most a quarter of text[:end] to end with a line or a word.
// The separator stays, so that the mark of the cut does not join a URL.
func breakBefore(text string, end int) int {
	for _, separator := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(text[:end], separator); i >= end-end/4 {
			return i + 1
		}
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
