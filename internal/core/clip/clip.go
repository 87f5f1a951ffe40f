// Package clip shortens text without splitting a character.
package clip

import "unicode/utf8"

// Ellipsis ends text that was cut.
const Ellipsis = "…"

// Prefix returns at most maxBytes of a text.
func Prefix(text string, maxBytes int) string {
	end := min(maxBytes, len(text))
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Text is Prefix with an ellipsis in place of what is left out.
func Text(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return Prefix(text, maxBytes-len(Ellipsis)) + Ellipsis
}
