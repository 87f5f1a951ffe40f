package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxPlaces = 5
	// summarizedAtOnce bounds the members in memory, since each incident may bring hundreds.
	summarizedAtOnce = 50
)

// The JSON names in this file are promised to API clients.

type incidentSummary struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Rule        string                  `json:"rule"`
	Fields      model.LabelSet          `json:"fields"`
	State       incident.State          `json:"state"`
	Severity    routing.Severity        `json:"severity"`
	Summary     model.LabelValue        `json:"summary"`
	Headline    model.LabelValue        `json:"headline"`
	Storm       bool                    `json:"storm,omitzero"`
	Firing      int                     `json:"firing"`
	Overflow    bool                    `json:"overflow,omitzero"`
	FirstSeen   time.Time               `json:"first_seen"`
	Since       time.Time               `json:"since"`
	LastHeard   time.Time               `json:"last_heard"`
	NextTimer   time.Time               `json:"next_timer,omitzero"`
	Tags        []string                `json:"tags,omitzero"`
	Lanes       []laneJSON              `json:"lanes"`
	Losses      []lossJSON              `json:"losses"`

	Acknowledged message.Acknowledged `json:"acknowledged,omitzero"`
	Muted        bool                 `json:"muted,omitzero"`
	WholeStorm   *stormJSON           `json:"whole_storm,omitzero"`
}

type incidentJSON struct {
	incidentSummary
	historyJSON
	// Places are the first few hosts or objects that it is about.
	Places     []string `json:"places,omitzero"`
	MorePlaces int      `json:"more_places,omitzero"`
	RunbookURL string   `json:"runbook_url,omitzero"`
	// GeneratorURL is that of the alert which the headline quotes.
	GeneratorURL string `json:"generator_url,omitzero"`
	// Closing says what closing it by hand would do.
	Closing string `json:"closing"`
	// Members fire; Cleared did so lately.
	Members  []memberJSON `json:"members"`
	Cleared  []memberJSON `json:"cleared"`
	Timeline []entryJSON  `json:"timeline"`
	// Omitted counts those of both that max_members left out.
	Omitted int `json:"omitted,omitzero"`
	// SharedLabels are those of every member that was asked for, the omitted ones too.
	SharedLabels model.LabelSet `json:"shared_labels,omitempty"`
	PagedAgain   []repeatJSON   `json:"paged_again,omitzero"`
	// Silence is the members' that ends last.
	Silence message.Silence `json:"silence,omitzero"`
}

func (full *incidentJSON) add(m memberJSON) {
	if m.EndsAt.IsZero() {
		full.Members = append(full.Members, m)
	} else {
		full.Cleared = append(full.Cleared, m)
	}
}

// narrow keeps the first members that are wanted, the firing ones first.
func (full *incidentJSON) narrow(wanted criteria, limit int) {
	unwanted := func(m memberJSON) bool {
		names := m.Incident.names()
		return !wanted.any(func(r reading) bool {
			return r.words.allIn(m.Labels, m.Annotations, names) &&
				(!r.hasMatchers() || r.matches(full.Fields.Merge(names).Merge(m.Labels), traits{"severity": {m.Severity.String()}}))
		})
	}
	var all []notification.Alert
	for _, list := range []*[]memberJSON{&full.Members, &full.Cleared} {
		found := slices.DeleteFunc(*list, unwanted)
		for _, m := range found {
			all = append(all, notification.Alert{Labels: m.Labels})
		}
		*list = found[:min(len(found), limit)]
		full.Omitted += len(found) - len(*list)
		limit -= len(*list)
	}
	full.SharedLabels = notification.Common(all, func(a notification.Alert) model.LabelSet { return a.Labels })
}

// repeatJSON is why a destination was told a second time.
type repeatJSON struct {
	At          time.Time               `json:"at"`
	Destination string                  `json:"destination"`
	Reason      string                  `json:"reason"`
	Storm       fingerprint.Fingerprint `json:"storm,omitzero"`
}

type laneJSON struct {
	Destination   string                  `json:"destination"`
	State         incident.State          `json:"state"`
	Severity      routing.Severity        `json:"severity,omitzero"`
	Key           string                  `json:"key"`
	OpenedAt      time.Time               `json:"opened_at,omitzero"`
	NotifiedAt    time.Time               `json:"notified_at,omitzero"`
	DeliveredAt   time.Time               `json:"delivered_at,omitzero"`
	GivenUpAt     time.Time               `json:"given_up_at,omitzero"`
	CooldownUntil time.Time               `json:"cooldown_until,omitzero"`
	HeldUntil     time.Time               `json:"held_until,omitzero"`
	ClosesAt      time.Time               `json:"closes_at,omitzero"`
	FoldedInto    fingerprint.Fingerprint `json:"folded_into,omitzero"`
	StormPage     delivery                `json:"storm_page,omitzero"`
	Flapping      bool                    `json:"flapping,omitzero"`
	CloseAfter    float64                 `json:"close_after_seconds,omitzero"`
	WaitsFor      incident.BeatSource     `json:"waits_for_heartbeat,omitzero"`
	Fallback      string                  `json:"fallback,omitzero"`
	Unconfirmed   bool                    `json:"unconfirmed,omitzero"`
	Grouped       bool                    `json:"grouped,omitzero"`
	LowUrgency    bool                    `json:"low_urgency,omitzero"`
	Acknowledged  message.Acknowledged    `json:"acknowledged,omitzero"`
	Resolved      resolutionJSON          `json:"resolved_at_pager,omitzero"`
	Pending       []string                `json:"pending"`
	FailingSince  time.Time               `json:"failing_since,omitzero"`
	RetryAt       time.Time               `json:"retry_at,omitzero"`
	LastError     string                  `json:"last_error,omitzero"`
	Problem       string                  `json:"problem,omitzero"`
}

type resolutionJSON struct {
	By  string               `json:"by,omitzero"`
	Via notification.Channel `json:"via"`
	At  time.Time            `json:"at"`
}

type lossJSON struct {
	At          time.Time         `json:"at"`
	Kind        incident.LossKind `json:"kind"`
	Destination string            `json:"destination"`
	Key         string            `json:"key"`
	Detail      string            `json:"detail"`
	Reason      string            `json:"reason"`
	Advice      string            `json:"advice"`
}

type memberJSON struct {
	Labels       model.LabelSet   `json:"labels"`
	Annotations  model.LabelSet   `json:"annotations"`
	Severity     routing.Severity `json:"severity"`
	Muted        bool             `json:"muted"`
	StartsAt     time.Time        `json:"starts_at"`
	EndsAt       time.Time        `json:"ends_at,omitzero"`
	LastHeard    time.Time        `json:"last_heard"`
	GeneratorURL string           `json:"generator_url,omitzero"`
	Incident     foldedJSON       `json:"incident,omitzero"`
	Silence      message.Silence  `json:"silence,omitzero"`
}

type entryJSON struct {
	At            time.Time `json:"at"`
	Event         string    `json:"event"`
	Reason        string    `json:"reason"`
	Destination   string    `json:"destination,omitzero"`
	Count         int       `json:"count"`
	Last          time.Time `json:"last"`
	Effect        string    `json:"effect,omitzero"`
	OmittedBefore int       `json:"omitted_before,omitzero"`
}

// summarize takes current from a copy of inc that has the members which ListNeeds names, or more.
func summarize(inc *incident.Incident, current notification.Notification) incidentSummary {
	headline, labels := message.Headline(current)
	current.Alerts = current.Alerts[:min(len(current.Alerts), 1)]
	says, _ := message.Headline(current) // of the leading alert alone
	if labels == nil || inc.Storm != nil {
		labels, _ = inc.FirstAlert()
	}
	summary := incidentSummary{
		Fingerprint: inc.Fingerprint, Rule: hygiene.RuleOf(labels), Fields: fieldsOf(inc), State: inc.State(), Severity: inc.Severity(),
		Summary: cmp.Or(model.LabelValue(says), labels["summary"]), Headline: cmp.Or(model.LabelValue(headline), labels["summary"]),
		Firing: firingIn(inc), Overflow: inc.Overflow(),
		FirstSeen: inc.FirstSeen, Since: inc.Since, LastHeard: inc.HeardAt, NextTimer: inc.WakeAt,
		Lanes: []laneJSON{}, Losses: []lossJSON{},
		Acknowledged: message.AcknowledgedOf(inc.LatestAnswer()), Muted: inc.Muted(),
	}
	if inc.Storm != nil {
		summary.Storm, summary.Summary = true, stormSummary(inc)
		summary.Headline = summary.Summary
	}
	if inc.Drop.Listed() {
		summary.Tags = append(summary.Tags, inc.Drop.Tag)
	}
	if inc.Reentries.Listed() {
		summary.Tags = append(summary.Tags, hygiene.AuditTag)
	}
	for i := range inc.Lanes {
		summary.Lanes = append(summary.Lanes, describeLane(inc, inc.Lanes[i]))
	}
	for _, loss := range inc.Losses {
		summary.Losses = append(summary.Losses, lossJSON{loss.At, loss.Kind, loss.Destination, loss.Key, loss.Detail, lossInWords(loss), adviceFor(loss)})
	}
	return summary
}

// readForList reads each incident again, with only the members that its headline needs.
func (s *server) readForList(ctx context.Context, headers []*incident.Incident) ([]*incident.Incident, error) {
	lookups := make([]ledger.Lookup, len(headers))
	for i, inc := range headers {
		lookups[i] = ledger.Lookup{Fingerprint: inc.Fingerprint, Needs: inc.ListNeeds()}
	}
	return s.Engine.View.Read(ctx, lookups...)
}

func (s *server) summarizeAll(ctx context.Context, found []*incident.Incident) ([]incidentSummary, error) {
	env, summaries := s.Engine.Rules.Env(), make([]incidentSummary, 0, len(found))
	for chunk := range slices.Chunk(found, summarizedAtOnce) {
		withMembers, err := s.readForList(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for i, inc := range chunk {
			current := withMembers[i].Current(env)
			if len(current.Alerts) == 0 { // those members have cleared since the header was read
				whole, err := s.Engine.View.ReadWhole(ctx, inc.Fingerprint)
				if err != nil {
					return nil, err
				}
				current = whole.Current(env)
			}
			summaries = append(summaries, summarize(inc, current))
		}
	}
	return summaries, nil
}

func describeLane(inc *incident.Incident, lane *incident.Lane) laneJSON {
	l := laneJSON{
		Destination: lane.Destination, State: lane.State(), Severity: lane.Severity, Key: lane.Key(inc.Fingerprint),
		FoldedInto: lane.Fold.Storm, WaitsFor: lane.WaitsFor,
		OpenedAt: lane.OpenedAt, NotifiedAt: lane.Cooldown.Since, CooldownUntil: lane.Cooldown.Until, Fallback: lane.Fallback,
		Pending: []string{}, DeliveredAt: lane.DeliveredAt(), GivenUpAt: lane.GivenUpAt,
		LastError: lane.Desk.Trouble.Error, Problem: failureInWords(lane.Desk.Trouble.Error),
	}
	if lane.Undelivered() { // the trouble outlasts a notification that was given up
		l.FailingSince, l.RetryAt = lane.Desk.Trouble.Since, lane.Desk.Trouble.RetryAt
	}
	l.Unconfirmed, l.Resolved = lane.Remote.Unconfirmed, resolutionJSON(lane.Remote.Resolved)
	l.Grouped, l.LowUrgency, l.Acknowledged = lane.Remote.Grouped, lane.Remote.LowUrgency, message.AcknowledgedOf(inc.Answer(lane))
	if lane.Hold.Running() {
		l.HeldUntil = lane.Hold.Until
	}
	if lane.Flapping() {
		l.Flapping, l.CloseAfter = true, lane.CloseAfter().Seconds()
	}
	if !lane.Recovery.ClearSince.IsZero() && l.WaitsFor == "" {
		// A heartbeat that has come back restarts the wait, which only the timer shows.
		if l.ClosesAt = lane.Recovery.ClearSince.Add(lane.CloseAfter()); l.ClosesAt.Before(inc.WakeAt) {
			l.ClosesAt = inc.WakeAt
		}
	}
	for _, item := range lane.Desk.Plan() {
		l.Pending = append(l.Pending, item.Kind.String())
	}
	return l
}

func memberOf(a notification.Alert) memberJSON {
	return memberJSON{a.Labels, a.Annotations, a.Severity, a.Muted, a.StartsAt, a.EndsAt, a.HeardAt, a.GeneratorURL, foldedOf(a.Folded), message.SilenceOf(a)}
}

func describe(inc *incident.Incident, env *incident.Env) incidentJSON {
	current := inc.Current(env)
	leadWithNews(&current, inc, env)
	full := incidentJSON{incidentSummary: summarize(inc, current), Members: []memberJSON{}, Cleared: []memberJSON{}, Timeline: []entryJSON{}}
	places := message.Places(current)
	full.Places, full.MorePlaces = places[:min(len(places), maxPlaces)], max(len(places)-maxPlaces, 0)
	full.RunbookURL, full.Closing = message.Runbook(current), message.Closing(current, "at every destination")
	if inc.Storm == nil && len(current.Alerts) > 0 {
		full.GeneratorURL = current.Alerts[0].GeneratorURL
	}
	members := inc.Members(env)
	full.Silence = message.SilenceOf(members...)
	for _, a := range members {
		full.add(memberOf(a))
	}
	for _, lane := range inc.Lanes {
		if lane.AwaitsKey() {
			full.Closing += " But Alertmanager's incident at " + lane.Destination + " stays open, since its key is unknown until the next webhook. Resolve it there."
		}
		if repeat, found := inc.LatestRepeat(lane); found {
			full.PagedAgain = append(full.PagedAgain, repeatJSON{repeat.Last, lane.Destination, repeatInWords(repeat), repeat.Storm})
		}
	}
	full.historyJSON = historyOf(inc)
	var previous incident.TimelineEntry
	for _, e := range inc.Timeline() {
		full.Timeline = append(full.Timeline, entryJSON{e.At, e.Event(), entryInWords(e), e.Destination, e.Count, e.Last, e.Effect.String(), e.OmittedSince(previous)})
		previous = e
	}
	return full
}
