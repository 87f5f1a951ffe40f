package message

import (
	"regexp"
	"strings"

	"github.com/alertgate/alertgate/internal/core/clip"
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
	end := limit - len(clip.Ellipsis)
	if strings.Contains(text[:limit], codeFence) {
		end -= len(codeFence)
	}
	end = breakAround(unbreakable, text, max(end, 0))
	if inCode(text[:end]) {
		return text[:end] + clip.Ellipsis + codeFence
	}
	return text[:end] + clip.Ellipsis
}

// SplitAround divides text, which is longer than limit, where CutAround would cut it.
// A code block goes on in the rest. The head is never empty.
func SplitAround(unbreakable *regexp.Regexp, text string, limit int) (head, rest string) {
	end := breakAround(unbreakable, text, limit-len(codeFence))
	if end <= len(codeFence) { // what is unbreakable is longer than limit
		end = breakBefore(text, limit-len(codeFence))
	}
	if inCode(text[:end]) {
		return text[:end] + codeFence, codeFence + text[end:]
	}
	return text[:end], text[end:]
}

func inCode(before string) bool { return strings.Count(before, codeFence)%2 == 1 }

// breakAround is breakBefore, but not inside a match of unbreakable.
func breakAround(unbreakable *regexp.Regexp, text string, end int) int {
	end = breakBefore(text, end)
	near := text[:min(len(text), end+3*maxURLBytes)] // enough to see the end of a link
	for _, match := range unbreakable.FindAllStringIndex(near, -1) {
		if match[0] < end && end < match[1] {
			return match[0]
		}
	}
	return end
}

// breakBefore gives up at most a quarter of text[:end] to end with a line or a word.
// The separator stays, so that the mark of the cut does not join a URL.
func breakBefore(text string, end int) int {
	for _, separator := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(text[:end], separator); i >= end-end/4 {
			return i + 1
		}
	}
	return len(clip.Prefix(text, end))
}

// part is a piece of a title or a text, in markup. However long the others are, it gets sure bytes.
type part struct {
	markup string
	sure   int
}

// fit joins the parts within limit bytes. Room that is left over goes to the earlier ones.
func (m *Markup) fit(limit int, separator string, parts ...part) string {
	spare := limit - len(separator)*(len(parts)-1)
	for i := range parts {
		p := &parts[i]
		p.markup = m.Link(p.markup)
		p.sure = min(p.sure, len(p.markup))
		spare -= p.sure
	}
	var kept []string
	for _, p := range parts {
		if room := p.sure + max(spare, 0); room >= min(len(p.markup), minPartBytes) {
			text := m.Cut(p.markup, room)
			kept, spare = append(kept, text), spare+p.sure-len(text)
		}
	}
	return joinNonEmpty(separator, kept...)
}

// A part is left out sooner than cut to less than minPartBytes.
const minPartBytes = 20
