package tune

import (
	"strings"
	"testing"
)

func TestThePageShowsOldValuesAndOnlyTheNewOverrides(t *testing.T) {
	t.Parallel()
	var page strings.Builder
	if err := tuned(t, "overrides: [{matchers: team=nobody, cooldown: 3h}]", flaps(disk), defaults()).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		`resolve_after <span class="now">6m</span> → <span class="best">15m</span>`: true, "resolve_after: 15m": true, "team=nobody": false,
	} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("does the page have %s? want %t", text, want)
		}
	}
}
