package chaos

import (
	"regexp"
	"strings"

	"github.com/alertgate/alertgate/internal/testing/fake"
)

var alertNames = regexp.MustCompile(`Chaos\d+`)

// account is what the providers have been told, and so what a person would see.
// The lists hold alert names.
type account struct {
	lost, doubled, leftOpen []string
	slackDuplicates         int
	keys                    map[string]string // alert name to dedup key
}

func newAccount(incidents int, pager fake.PagerDutyState, slack fake.SlackState) account {
	a, names := account{keys: map[string]string{}}, map[string]string{}
	for _, e := range pager.Events {
		if e.Action == "trigger" {
			name := alertNames.FindString(e.Payload.Summary)
			a.keys[name], names[e.DedupKey] = e.DedupKey, name
		}
	}
	type seen struct {
		pages, posts                 int
		openInPager, resolvedInSlack bool
	}
	all := map[string]*seen{}
	for i := range incidents {
		all[alertName(i)] = &seen{}
	}
	for _, key := range pager.Created {
		all[names[key]].pages++
	}
	for key := range pager.Open {
		all[names[key.DedupKey]].openInPager = true
	}
	for _, post := range slack.Posts {
		s := all[alertNames.FindString(post.Text)]
		s.posts++
		// A duplicate whose receipt was lost can never be edited.
		s.resolvedInSlack = s.resolvedInSlack || strings.Contains(slack.Current[post.TS].Shown(), "Resolved:")
	}

	for i := range incidents {
		name := alertName(i)
		s := all[name]
		switch {
		case s.pages == 0 || s.posts == 0:
			a.lost = append(a.lost, name)
		case s.openInPager || !s.resolvedInSlack:
			a.leftOpen = append(a.leftOpen, name)
		}
		if s.pages > 1 {
			a.doubled = append(a.doubled, name)
		}
		a.slackDuplicates += max(s.posts-1, 0)
	}
	return a
}
