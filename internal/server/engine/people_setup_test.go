package engine_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// pagerState plays what was sent to the pager. Only a trigger on a key that is not open wakes someone.
func (c *cluster) pagerState() (woken []string, open map[string]bool) {
	open = map[string]bool{}
	for _, n := range c.sent {
		switch {
		case n.Destination != "pager":
		case n.Kind == notification.Close:
			delete(open, n.Key)
		case n.Kind == notification.Open, n.Kind == notification.Escalate, n.Kind == notification.Remind:
			if !open[n.Key] {
				woken = append(woken, subjectOf(n)+" "+n.Severity.String())
			}
			open[n.Key] = true
		}
	}
	return woken, open
}

func subjectOf(n notification.Notification) string {
	if n.Fields[0].Value == incident.StormRule {
		return "storm"
	}
	return string(n.Alerts[0].Labels["alertname"])
}

// expectWoken lets time pass, and compares all the pages that have woken someone so far, in any order.
func (c *cluster) expectWoken(within time.Duration, want ...string) {
	c.t.Helper()
	c.pass(within)
	woken, _ := c.pagerState()
	if slices.Sort(woken); !slices.Equal(woken, slices.Sorted(slices.Values(want))) {
		c.t.Fatalf("woken for %q, want %q", woken, want)
	}
	c.checked = len(c.sent)
}

// expectOpenKeys lets time pass, and counts the incidents that the pager then has.
func (c *cluster) expectOpenKeys(within time.Duration, want int) {
	c.t.Helper()
	c.pass(within)
	if _, open := c.pagerState(); len(open) != want {
		c.t.Fatalf("the pager has %q open, want %d", slices.Sorted(maps.Keys(open)), want)
	}
}

// pagerOnly is edited, with no other destination.
func pagerOnly(pairs ...string) string {
	return strings.Replace(edited(pairs...), "[pager, chat]", "[pager]", 1)
}

// expectShown lets time pass, and compares the severities of the keys that a pager or a feed then has open.
func (c *cluster) expectShown(within time.Duration, want ...string) {
	c.t.Helper()
	c.pass(within)
	shown := map[string]string{}
	for _, n := range c.sent {
		if shown[n.Key] = n.Severity.String(); n.Kind == notification.Close {
			delete(shown, n.Key)
		}
	}
	if c.checked = len(c.sent); !slices.Equal(slices.Sorted(maps.Values(shown)), want) {
		c.t.Fatalf("shown as open: %v, want %q", shown, want)
	}
}
