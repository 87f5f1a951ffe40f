package message

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/alertgate/alertgate/internal/core/clip"
)

func TestTextIsCutBetweenThings(t *testing.T) {
	const address = "https://graphs.example/d/cart?from=now-1h"
	text := "障害 at " + address + " first.\n```\n" + strings.Repeat("pool exhausted\n", 5) + "```\nThen see " + address + " again."
	for limit := len(clip.Ellipsis); limit < len(text); limit++ {
		got := CutText(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.Contains(got, clip.Ellipsis) ||
			strings.Count(got, "http") != strings.Count(got, address) || strings.Count(got, "`")%6 != 0 {
			t.Errorf("at %d bytes: %q", limit, got)
		}
	}
	if got := CutText(text, 102); !strings.HasSuffix(got, "exhausted\n…```") {
		t.Errorf("not cut after a line: %q", got)
	}
}
