package chaos

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

var (
	alertNames  = regexp.MustCompile(`Chaos\d+`)
	stormTitles = regexp.MustCompile(`Storm of \d+ \w+ in zone=(z\d+)`)
)

// account is what the providers have been told, and so what a person would see. Only
// who is in a storm comes from the store, since its page names just a few.
// The lists hold alert names, and for storms fingerprints or zones.
type account struct {
	lost, doubled, leftOpen []string
	// strays are in a storm in Slack, and also have posts of their own, none of them closed.
	strays          []string
	slackDuplicates int
	// At PagerDuty. A folded incident may page too: as a survivor, or while the store is away.
	storms, folded, foldedAndPaged int
}

// seen is what the providers have of one subject.
type seen struct {
	pages, posts, closedPosts int
	openInPager               bool
	// A storm that was announced there counts it.
	inPagerStorm, inSlackStorm bool
}

// subjects are incidents by alert name, and storms: in PagerDuty by fingerprint, in Slack by zone.
type subjects map[string]*seen

func (all subjects) of(name string) *seen {
	if all[name] == nil {
		all[name] = &seen{}
	}
	return all[name]
}

func newAccount(incidents int, pager fake.PagerDutyState, slack fake.SlackState, storms []rig.Incident) account {
	a, all := account{}, subjects{}
	all.readPager(pager, storms)
	for _, post := range slack.Posts {
		now := slack.Current[post.TS]
		s := all.of(slackSubject(now.Text))
		s.posts++
		if shown := now.Shown(); strings.Contains(shown, "Resolved:") || strings.Contains(shown, "The storm is over") {
			s.closedPosts++
		}
	}
	pagesDue, postsDue := a.readStorms(all, storms)

	for i := range incidents {
		s := all.of(alertName(i))
		if s.pages == 0 && !s.inPagerStorm || s.posts == 0 && !s.inSlackStorm {
			a.lost = append(a.lost, alertName(i))
		}
		if s.inPagerStorm {
			a.folded++
			a.foldedAndPaged += min(s.pages, 1)
		}
	}
	for name, s := range all {
		// A duplicate whose receipt was lost can never be edited.
		posts := max(postsDue[name], min(s.posts, 1))
		if s.inSlackStorm && s.closedPosts < posts {
			a.strays, posts = append(a.strays, name), 0
		}
		if s.openInPager || s.closedPosts < posts {
			a.leftOpen = append(a.leftOpen, name)
		}
		if s.pages > max(pagesDue[name], 1) {
			a.doubled = append(a.doubled, name)
		}
		a.slackDuplicates += max(s.posts-posts, 0)
	}
	return a
}

func slackSubject(title string) string {
	if storm := stormTitles.FindStringSubmatch(title); storm != nil {
		return storm[1]
	}
	return alertNames.FindString(title)
}

func (all subjects) readPager(pager fake.PagerDutyState, storms []rig.Incident) {
	names := map[string]string{}
	for _, storm := range storms { // A storm of one has its incident's title.
		names[storm.Fingerprint] = storm.Fingerprint
	}
	for _, e := range pager.Events {
		if e.Action == "trigger" && names[e.DedupKey] == "" && !stormTitles.MatchString(e.Payload.Summary) {
			names[e.DedupKey] = alertNames.FindString(e.Payload.Summary)
		}
	}
	for _, key := range pager.Created {
		all.of(cmp.Or(names[key], key)).pages++
	}
	for key := range pager.Open {
		all.of(cmp.Or(names[key.DedupKey], key.DedupKey)).openInPager = true
	}
}

// readStorms marks the incidents that an announced storm counts. It returns how many
// pages each storm may have made, and how many posts each zone must have.
func (a *account) readStorms(all subjects, storms []rig.Incident) (pagesDue, postsDue map[string]int) {
	pagesDue, postsDue = map[string]int{}, map[string]int{}
	for _, storm := range storms {
		inSlack := false
		for _, entry := range storm.Timeline {
			inSlack = inSlack || entry.Destination == "chat"
			// One that has closed begins again if more incidents come.
			if strings.HasPrefix(entry.Reason, "Gathering") {
				pagesDue[storm.Fingerprint]++
			}
		}
		s := all.of(storm.Fingerprint)
		a.storms += s.pages
		if storm.State != "closed" && !s.openInPager {
			a.leftOpen = append(a.leftOpen, storm.Fingerprint)
		}
		counted := slices.DeleteFunc(slices.Concat(storm.Members, storm.Cleared), func(m rig.Member) bool { return m.Incident.Left })
		for _, m := range counted {
			incident := all.of(m.Labels["alertname"])
			incident.inPagerStorm = incident.inPagerStorm || s.pages > 0
			incident.inSlackStorm = incident.inSlackStorm || inSlack && all.of(m.Labels["zone"]).posts > 0
		}
		if inSlack && len(counted) > 1 {
			postsDue[counted[0].Labels["zone"]]++
		}
	}
	return pagesDue, postsDue
}
