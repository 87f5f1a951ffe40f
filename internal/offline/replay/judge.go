package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
)

// judge finds what became of each of Alertmanager's pages, and which pages alertgate adds.
type judge struct {
	matcher      *matcher
	counterparts *counterparts
	log          *pageLog

	theirs []theirPage
	posted map[postedAlert]bool
	// slackOnly has the chats of receivers that have no pager.
	slackOnly map[audience]bool
	totals    map[audience]*DestinationTotals
}

// theirPage is a page of Alertmanager's, with its most severe alerts.
type theirPage struct {
	*pendingPage
	about []*firing
}

type postedAlert struct {
	integration *amconfig.Integration
	firing      *firing
}

func newJudge(m *matcher, c *counterparts) *judge {
	return &judge{
		matcher: m, counterparts: c, log: newPageLog(),
		posted: map[postedAlert]bool{}, slackOnly: map[audience]bool{}, totals: map[audience]*DestinationTotals{},
	}
}

func (j *judge) totalsOf(who audience) *DestinationTotals {
	if j.totals[who] == nil {
		j.totals[who] = &DestinationTotals{Name: who.name}
	}
	return j.totals[who]
}

// take notes a page or a post of Alertmanager's. A post is paired only for the alerts that are new in it.
func (j *judge) take(n *ammodel.Notification, reach Reach, about []*firing) {
	post, router := reach.Posts > 0, j.counterparts.router
	if post {
		about = slices.DeleteFunc(about, func(f *firing) bool { return j.posted[postedAlert{n.Integration, f}] })
		for _, f := range about {
			j.posted[postedAlert{n.Integration, f}] = true
		}
	}
	labels := n.Payload.Alerts[0].Labels
	if len(about) > 0 {
		labels = slices.MaxFunc(about, func(a, b *firing) int { return cmp.Compare(router.Severity(a.labels), router.Severity(b.labels)) }).labels
	}
	who, moved := j.counterparts.of(n, labels)
	if !moved {
		totals := j.totalsOf(audience{name: n.Receiver.Name + "-" + string(n.Integration.Kind), provider: string(n.Integration.Kind)})
		totals.add(reach)
		totals.Stays, totals.WithAlertgate = true, totals.Reach
		return
	}
	if j.totalsOf(who).add(reach); len(about) == 0 {
		return
	}

	page := Page{At: n.At.UTC(), Destination: who.name, Receiver: n.Receiver.Name, Severity: router.Severity(labels), Labels: labels, Post: post}
	p := &pendingPage{Page: page, audience: who, ofBaseline: true}
	j.matcher.offer(p, about)
	if post && slices.ContainsFunc(n.Receiver.Integrations, func(in amconfig.Integration) bool { return in.Kind == amconfig.PagerDuty }) {
		return // its page is judged instead
	}
	j.slackOnly[who] = post
	j.theirs = append(j.theirs, theirPage{p, slices.DeleteFunc(about, func(f *firing) bool { return router.Severity(f.labels) < p.Severity })})
}

// finish takes alertgate's totals for each destination.
func (j *judge) finish(ours []*Row) *AlertmanagerAlone {
	am := &AlertmanagerAlone{Later: []Page{}, NotSent: []Page{}, Added: []Page{}}
	for _, row := range ours {
		if who, compared := j.counterparts.audiences[row.Name]; compared {
			j.totalsOf(who).WithAlertgate.add(row.Reach)
		}
	}
	for _, theirs := range j.theirs {
		totals := j.totalsOf(theirs.audience)
		am.postsPaired = am.postsPaired || theirs.Post
		if p, sent := j.outcome(theirs); !sent {
			am.NotSent = append(am.NotSent, p)
			totals.NotSent++
		} else if p.ShiftSeconds > 0 {
			am.Later = append(am.Later, p)
			totals.Later++
			totals.LongestDelaySeconds = max(totals.LongestDelaySeconds, p.ShiftSeconds)
			am.LongestDelaySeconds = max(am.LongestDelaySeconds, p.ShiftSeconds)
		}
	}
	for _, pages := range j.log.wakes {
		p, who := pages[0].Page, pages[0].audience
		p.Post = j.counterparts.media[p.Destination] == notification.Chat
		if (!p.Post || j.slackOnly[who]) && !slices.ContainsFunc(pages, func(p lanePage) bool { return p.partner != nil }) {
			am.Added = append(am.Added, p)
			j.totalsOf(who).Added++
		}
	}
	for _, pages := range [][]Page{am.Later, am.NotSent, am.Added} {
		slices.SortFunc(pages, compareExamples)
	}
	am.Destinations = slices.AppendSeq([]*DestinationTotals{}, maps.Values(j.totals))
	slices.SortFunc(am.Destinations, func(a, b *DestinationTotals) int {
		return cmp.Or(b.Pages-a.Pages, b.Posts-a.Posts, strings.Compare(a.Name, b.Name))
	})
	return am
}

// outcome is that of the rule which fares worst, if a page names several.
func (j *judge) outcome(theirs theirPage) (p Page, sent bool) {
	p = theirs.Page
	var delay time.Duration
	for _, f := range theirs.about {
		ours := j.log.firstNaming(theirs.pendingPage, f)
		if ours == nil {
			p = theirs.Page
			p.Labels, p.JoinedOpen = f.labels, !f.openAt[theirs.audience].IsZero()
			return p, false
		}
		if wait := ours.At.Sub(theirs.At); wait > delay {
			delay = wait
			p.At, p.ShiftSeconds, p.Labels, p.Folded = ours.At, wait.Seconds(), f.labels, ours.Folded
		}
	}
	return p, true
}
