package pagerduty

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
)

const (
	defaultAPIURL       = "https://api.pagerduty.com"
	defaultPollInterval = 30 * time.Second
	defaultRepageAfter  = 15 * time.Minute

	// requestSpacing averages 160 requests a minute, a sixth of a key's limit.
	requestSpacing = 375 * time.Millisecond
	// A poll may make the requests of its interval, within these.
	minRequests, maxRequests = 80, 160
	// recheckAfter is how long an alert is taken to stay open in its incident.
	recheckAfter = 5 * time.Minute
)

// polling is the settings of the REST API. It is zero without a token.
type polling struct {
	token                               strictyaml.Secret
	url                                 string
	interval, repageAfter, confirmAfter time.Duration
}

func readPolling(b *strictyaml.Block, eventsURL string) polling {
	address, interval, repage, confirm := b.Get("api_url"), b.Get("poll_interval"), b.Get("repage_after"), b.Get("confirm_after")
	p := polling{
		token: b.Secret("api_token", nil), url: address.HTTPURL(defaultAPIURL), interval: interval.PositiveDuration(defaultPollInterval),
		repageAfter: repage.PositiveDuration(defaultRepageAfter),
	}
	if p.confirmAfter = confirm.Duration(0); confirm.Present() && p.confirmAfter == 0 {
		confirm.Errorf("must be more than 0s; remove it to wait for fallback_after")
	}
	if !p.token.IsSet() {
		for _, v := range []strictyaml.Value{address, interval, repage, confirm} {
			if v.Present() {
				v.Warnf("has no effect without a REST key; add api_token_file, or remove this")
			}
		}
		return polling{}
	}
	if !strings.HasPrefix(eventsURL, eventsHost+"/") && !address.Present() {
		b.Get("url").Warnf("is not PagerDuty's US address, but the REST key goes to %s; set api_url, which in the EU is https://api.eu.pagerduty.com", defaultAPIURL)
	}
	return p
}

// Account implements destination.Pollable.
func (s settings) Account() string {
	token, err := s.polling.token.Read()
	if err != nil {
		return "" // each poll reports it
	}
	return destination.Hash(s.polling.url, token)
}

// NewPoller implements destination.Pollable.
func (s settings) NewPoller(client *destination.Client) destination.Poller {
	return &poller{polling: s.polling, client: client, lookedUp: map[string]time.Time{}, read: map[string]time.Time{}}
}

// poller remembers only what saves requests.
type poller struct {
	polling
	client   *destination.Client
	lookedUp map[string]time.Time // by key
	read     map[string]time.Time // acknowledged incidents whose alerts were read, with their ChangedAt
	// listingCost is the number of requests that the last listing took.
	listingCost int
	scheme      scheme
}

// poll is one Poll.
type poll struct {
	*poller
	api     rest
	began   time.Time
	asked   map[string]notification.Question
	answers map[string]notification.Remote
}

// Poll lists the open incidents, which answers for the keys whose incident is
// known, and looks the others up one by one.
func (p *poller) Poll(ctx context.Context, questions []notification.Question, interval time.Duration) (destination.Answers, error) {
	token, err := destination.ReadSecret(p.token)
	if err != nil {
		return destination.Answers{}, err
	}
	run := poll{
		poller: p, began: time.Now(), asked: map[string]notification.Question{}, answers: map[string]notification.Remote{},
		api: rest{client: p.client, url: p.url, token: token, scheme: &p.scheme, may: min(max(int(interval/requestSpacing), minRequests), maxRequests)},
	}
	for _, q := range questions {
		if other, twice := run.asked[q.Key]; twice && other != q {
			q.ID = ""
		}
		run.asked[q.Key] = q
	}
	maps.DeleteFunc(p.lookedUp, func(key string, _ time.Time) bool { return run.asked[key].Key == "" })
	if err = run.ask(ctx); errors.Is(err, errSpent) {
		err = nil
	}
	pause := max(time.Duration(run.api.made)*requestSpacing, run.api.resetAt.Sub(run.began))
	return destination.Answers{ByKey: run.answers, Requests: run.api.made, Pause: pause}, err
}

func (p *poll) ask(ctx context.Context) error {
	var complete bool
	if len(p.asked) > max(p.listingCost, 2) {
		var err error
		if complete, err = p.list(ctx); err != nil {
			return err
		}
	}
	for _, q := range p.toLookUp(complete) {
		err := p.lookUp(ctx, q)
		if !errors.Is(err, errSpent) {
			p.lookedUp[q.Key] = p.began // after a failure too, so that one key cannot block the rest
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list reports whether it saw every open incident. The acknowledged ones come
// first, so that they show however many others there are.
func (p *poll) list(ctx context.Context) (complete bool, err error) {
	open, lastRequest := map[string]restIncident{}, p.api.may*3/4
	complete = true
	for _, status := range []string{acknowledged, triggered} {
		incidents, all, failed := p.api.incidents(ctx, url.Values{"statuses[]": {status}}, lastRequest)
		for _, inc := range incidents {
			open[inc.ID] = inc
		}
		if complete, err = complete && all, failed; err != nil {
			break
		}
	}
	for key, q := range p.asked {
		if inc, ok := open[q.ID]; ok && q.ID != "" {
			p.answers[key] = inc.remote()
		}
	}
	if err != nil {
		return false, err
	}
	p.listingCost = p.api.made
	return complete, p.readAcknowledged(ctx, open)
}

// readAcknowledged finds acknowledgements among more keys than can be looked up,
// by reading the alerts of the incidents that people acknowledged last.
func (p *poll) readAcknowledged(ctx context.Context, open map[string]restIncident) error {
	maps.DeleteFunc(p.read, func(id string, at time.Time) bool { return !open[id].ChangedAt.Equal(at) })
	left := p.api.may - p.api.made
	if len(p.asked)-len(p.answers) <= left/2 {
		return nil
	}
	unread := slices.DeleteFunc(slices.Collect(maps.Values(open)), func(inc restIncident) bool {
		_, read := p.read[inc.ID]
		return read || inc.Status != acknowledged || inc.remote().By == ""
	})
	slices.SortFunc(unread, func(a, b restIncident) int { return b.ChangedAt.Compare(a.ChangedAt) })
	for _, inc := range unread[:min(len(unread), left/2)] {
		alerts, err := p.api.alerts(ctx, inc.ID, url.Values{})
		if err != nil {
			return err
		}
		p.read[inc.ID] = inc.ChangedAt
		answer := inc.remote()
		answer.HasOtherAlerts = len(alerts) > 1
		for _, alert := range inc.orItself(alerts) {
			if _, ours := p.asked[alert.Key]; ours && alert.Status != resolved {
				p.answers[alert.Key] = answer
			}
		}
	}
	return nil
}

// toLookUp puts first the keys whose incident has left a complete listing, and last
// those that only need checking again. Otherwise they take turns.
func (p *poll) toLookUp(complete bool) []notification.Question {
	const vanished, unanswered, answered = 0, 1, 2
	rank := func(q notification.Question) int {
		if _, ok := p.answers[q.Key]; ok {
			return answered
		} else if complete && q.ID != "" {
			return vanished
		}
		return unanswered
	}
	questions := slices.DeleteFunc(slices.Collect(maps.Values(p.asked)), func(q notification.Question) bool {
		return rank(q) == answered && p.began.Sub(p.lookedUp[q.Key]) < recheckAfter
	})
	slices.SortFunc(questions, func(a, b notification.Question) int {
		return cmp.Or(rank(a)-rank(b), p.lookedUp[a.Key].Compare(p.lookedUp[b.Key]), cmp.Compare(a.Key, b.Key))
	})
	return questions
}

// lookUp goes by the alert's own status: a merge resolves an incident and leaves its
// alerts open, and a grouped alert can be resolved in an incident that stays open.
func (p *poll) lookUp(ctx context.Context, q notification.Question) error {
	// A key that has been used often has many incidents. The first page has the latest.
	if p.api.made >= p.api.may {
		return errSpent
	}
	incidents, _, err := p.api.incidents(ctx, url.Values{"incident_key": {q.Key}}, p.api.made+1)
	if err != nil {
		return err
	}
	slices.SortFunc(incidents, compareRelevance)
	answer := notification.Remote{Via: notification.ViaPagerDuty}
	for _, inc := range incidents {
		if inc.Status == resolved && answer.ID != "" && (inc.ID != q.ID || answer.AlertResolved) {
			continue
		}
		alerts, err := p.api.alerts(ctx, inc.ID, url.Values{"alert_key": {q.Key}})
		alerts = inc.orItself(alerts)
		switch open := slices.ContainsFunc(alerts, func(a restAlert) bool { return a.Status != resolved }); {
		case err != nil:
			return err
		case inc.Status == resolved && (open || len(alerts) == 0):
			return nil // it is being merged, and the next poll finds where to
		case open || inc.Status == resolved:
			return p.answerWith(ctx, q, inc)
		case len(alerts) > 0 && !answer.AlertResolved:
			if answer, err = p.answerForResolvedAlert(ctx, inc); err != nil {
				return err
			}
		}
	}
	p.answers[q.Key] = answer
	return nil
}

// answerWith also finds whether an acknowledged incident that is new to the key holds other alerts.
func (p *poll) answerWith(ctx context.Context, q notification.Question, inc restIncident) error {
	answer := inc.remote()
	if inc.Status == acknowledged && q.ID == "" {
		some, err := p.api.get(ctx, alertsPath(inc.ID), url.Values{}, 0)
		if err != nil {
			return err
		}
		answer.HasOtherAlerts = len(some.Alerts) > 1
	}
	p.answers[q.Key] = answer
	return nil
}

// answerForResolvedAlert is for an incident that is open all the same: for its other alerts or,
// if it has none left, because a person has reopened it.
func (p *poll) answerForResolvedAlert(ctx context.Context, inc restIncident) (notification.Remote, error) {
	open, err := p.api.get(ctx, alertsPath(inc.ID), url.Values{"statuses[]": {triggered}}, 0)
	if len(open.Alerts) > 0 {
		return notification.Remote{Status: notification.RemoteResolved, ID: inc.ID, Via: notification.ViaPagerDuty}, err // PagerDuty does not say who did it
	}
	answer := inc.remote()
	answer.AlertResolved = true
	return answer, err
}

// compareRelevance orders the incidents of one key, of which several services may each have one open.
func compareRelevance(a, b restIncident) int {
	rank := func(inc restIncident) int {
		switch {
		case inc.Status == resolved:
			return 3
		case inc.Status != acknowledged:
			return 1
		case inc.remote().By == "":
			return 2
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), b.ChangedAt.Compare(a.ChangedAt), cmp.Compare(b.ID, a.ID))
}
