package chaos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

// account judges each episode by what the providers accepted, and so by what people
// got. Only who is in a storm comes from alertgate, since its page names just a few.
type account struct {
	*world
	lost, leftOpen, unexplained []finding

	episodes, laterEpisodes, rises, returns int
	pagerDuplicates, slackDuplicates        int
	stormPages, folded                      int
	// withoutReceipt counts the posts that stay open because nobody has their ts.
	withoutReceipt int

	// By alert name: the pages of the storms that count it, and whether one in Slack does.
	viaStorm     map[string][]page
	inSlackStorm map[string]bool
	// beforeLeaving is what a storm said in Slack while it counted an incident that then went out as itself.
	beforeLeaving map[string][]request
}

// finding is about an alert name, a storm's fingerprint or a zone.
type finding struct{ subject, what string }

func newAccount(w *world, storms []rig.Incident) *account {
	a := &account{world: w, viaStorm: map[string][]page{}, inSlackStorm: map[string]bool{}, beforeLeaving: map[string][]request{}}
	a.judgeStorms(storms)
	for _, r := range w.records {
		if len(a.viaStorm[r.name]) > 0 {
			a.folded++
		}
		for i, e := range r.episodes {
			within := span{from: e.began()}
			if i+1 < len(r.episodes) {
				within.to = r.episodes[i+1].began()
			}
			a.episodes, a.laterEpisodes = a.episodes+1, a.laterEpisodes+min(i, 1)
			a.rises, a.returns = a.rises+e.rises, a.returns+e.returns
			a.judgePager(r, e, within, finding{r.name, fmt.Sprintf("episode %d, in PagerDuty", i+1)})
			a.judgeSlack(r, e, within, finding{r.name, fmt.Sprintf("episode %d, in Slack", i+1)})
		}
	}
	for _, subject := range w.slack.subjects() {
		a.judgeSlackMessages(subject)
	}
	return a
}

func (a *account) judgePager(r *record, e episode, within span, f finding) {
	requests := a.pager.requests(r.fingerprint, within)
	own := pagesOf(requests)
	all := slices.Concat(own, a.viaStorm[r.name])
	for _, s := range e.starts {
		if !slices.ContainsFunc(all, func(p page) bool { return p.covers(s) }) {
			a.lost = append(a.lost, finding{f.subject, fmt.Sprintf("%s: the %v of %s woke nobody", f.what, s.level, clock(s.at))})
			break
		}
	}
	if slices.ContainsFunc(own, page.open) {
		a.leftOpen = append(a.leftOpen, f)
	}
	a.pagerDuplicates += a.duplicates(f, requests, within, len(own), 1+e.rises+e.returns)
}

func (a *account) judgeSlack(r *record, e episode, within span, f finding) {
	requests := a.slack.requests(r.name, within)
	posts, due := count(requests, announced), 1+e.returns
	switch {
	case a.inSlackStorm[r.name]:
		// The storm speaks for a post whose receipt never came, so that one is a duplicate.
		due = min(due+e.rises, count(requests, closed))
	case !toldInSlack(e, slices.Concat(requests, a.beforeLeaving[r.name])):
		a.lost = append(a.lost, f)
	}
	a.slackDuplicates += a.duplicates(f, requests, within, posts, due)
}

// toldInSlack wants a post, and a post or a reply of the worst severity. An edit tells nobody.
func toldInSlack(e episode, requests []request) bool {
	worst := slices.MaxFunc(e.starts, func(a, b start) int { return int(a.level - b.level) }).level
	return count(requests, announced) > 0 && slices.ContainsFunc(requests, func(r request) bool {
		return (r.action == announced || r.action == replied) && r.level >= worst
	})
}

// judgeSlackMessages wants every message closed, duplicates too, unless its receipt may be lost.
func (a *account) judgeSlackMessages(subject string) {
	for _, m := range openMessages(a.slack.requests(subject, span{})) {
		if m.last == announced && a.damage.unrecorded(m.post) {
			a.withoutReceipt++
		} else {
			a.leftOpen = append(a.leftOpen, finding{subject, "its message " + m.post.id + " in Slack"})
		}
	}
}

// duplicates returns how many were sent beyond those due, and notes it if no fault explains them.
func (a *account) duplicates(f finding, requests []request, within span, sent, due int) int {
	if sent <= due {
		return 0
	}
	if allowed := a.damage.explains(requests, within.from, max(due, 1)); sent-due > allowed {
		f.what += fmt.Sprintf(": %d sent, %d due, and the faults explain %d more", sent, due, allowed)
		a.unexplained = append(a.unexplained, f)
	}
	return sent - due
}

func (a *account) judgeStorms(storms []rig.Incident) {
	postsDue := map[string]int{}
	listed := map[string]bool{}
	for _, storm := range storms {
		listed[storm.Fingerprint] = true
		inSlack, gatherings := false, 0
		for _, entry := range storm.Timeline {
			inSlack = inSlack || entry.Destination == "chat"
			// One that has closed begins again if more incidents come.
			if strings.HasPrefix(entry.Reason, "Gathering") {
				gatherings++
			}
		}
		pages := a.judgeStormAtPager(storm.Fingerprint, max(gatherings, 1))
		counted := slices.DeleteFunc(slices.Concat(storm.Members, storm.Cleared), func(m rig.Member) bool { return m.Incident.Left })
		for _, m := range counted {
			name := m.Labels["alertname"]
			a.viaStorm[name] = append(a.viaStorm[name], pages...)
			a.inSlackStorm[name] = a.inSlackStorm[name] || inSlack && count(a.slack.requests(m.Labels["zone"], span{}), announced) > 0
		}
		for _, m := range storm.Cleared {
			if m.Incident.Left {
				a.countUntilLeft(m, pages, inSlack)
			}
		}
		if all := slices.Concat(storm.Members, storm.Cleared); inSlack && len(all) > 0 {
			postsDue[all[0].Labels["zone"]] += max(gatherings, 1)
		}
	}

	zones := map[string]bool{"": true}
	for _, r := range a.records {
		if listed[r.fingerprint] = true; !zones[r.zone] {
			zones[r.zone] = true
			a.judgeZoneInSlack(r.zone, postsDue[r.zone])
		}
	}
	// These are storms whose records were lost.
	for _, fingerprint := range a.pager.subjects() {
		if !listed[fingerprint] {
			a.judgeStormAtPager(fingerprint, 0)
		}
	}
}

// countUntilLeft credits an incident with what its storm had announced by the time that it left.
func (a *account) countUntilLeft(m rig.Member, pages []page, inSlack bool) {
	name := m.Labels["alertname"]
	for _, p := range pages {
		if p.openedAt.Before(m.EndsAt) {
			a.viaStorm[name] = append(a.viaStorm[name], p)
		}
	}
	if inSlack {
		a.beforeLeaving[name] = append(a.beforeLeaving[name], a.slack.requests(m.Labels["zone"], span{to: m.EndsAt})...)
	}
}

func (a *account) judgeStormAtPager(fingerprint string, due int) []page {
	f, requests := finding{fingerprint, "a storm, in PagerDuty"}, a.pager.requests(fingerprint, span{})
	pages := pagesOf(requests)
	if len(pages) == 0 {
		return nil
	}
	if slices.ContainsFunc(pages, page.open) {
		a.leftOpen = append(a.leftOpen, f)
	}
	a.stormPages += len(pages)
	a.pagerDuplicates += a.duplicates(f, requests, span{from: requests[0].at}, len(pages), due)
	return pages
}

func (a *account) judgeZoneInSlack(zone string, postsDue int) {
	f, requests := finding{zone, "a storm, in Slack"}, a.slack.requests(zone, span{})
	posts := count(requests, announced)
	if posts == 0 {
		return
	}
	a.slackDuplicates += a.duplicates(f, requests, span{from: requests[0].at}, posts, postsDue)
}
