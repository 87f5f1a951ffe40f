package tune

import (
	"regexp"
	"strings"
	"testing"
)

func TestThePageShowsOldValuesAndMarksOnlyNewLines(t *testing.T) {
	t.Parallel()
	const file = `
destinations: [{name: pager, log: {}}]
route:
    destinations: [pager]
    resolve_after: 6m
    routes:
    - matchers: ['team="other"']
      cooldown: 3h
`
	var page strings.Builder
	report := tuned(t, file, flaps(disk), defaults())
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if want := `resolve_after <span class="now">6m</span> → <span class="best">15m</span>`; !strings.Contains(page.String(), want) {
		t.Errorf("the page lacks %s", want)
	}
	added := strings.Join(regexp.MustCompile(`(?s)<ins>.*?</ins>`).FindAllString(page.String(), -1), "")
	for text, want := range map[string]bool{"alertname=": true, "resolve_after: 15m": true, "resolve_after: 6m": false, "other": false, "cooldown: 3h": false} {
		if strings.Contains(added, text) != want {
			t.Errorf("is %q marked? want %t, in:\n%s", text, want, added)
		}
	}
}
