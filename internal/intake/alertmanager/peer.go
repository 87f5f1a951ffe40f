package alertmanager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
)

const (
	pollTimeout    = 30 * time.Second
	maxStatusBytes = 16 << 20 // it holds the whole configuration
	maxAlertsBytes = 256 << 20
)

type alertSet = map[members.AlertID]members.Presence

// peer is one Alertmanager process.
type peer struct {
	url    *url.URL
	client *http.Client
	name   string // safe to log
}

// answer is a peer's whole list of alerts.
type answer struct {
	alerts     alertSet
	silencedBy map[members.AlertID][]string // the ids of silences, for each muted alert
	silences   silenceSet
	// unexplained is why the silences could not be read. The alerts count all the same.
	unexplained error
	startedAt   time.Time // zero if the peer does not say, as Grafana does not
}

// listener is shown each listed alert, with the names of its receivers. It must not keep them.
type listener func(labels model.LabelSet, receivers []string)

// ask reads the status after the alerts, so that it shows any restart before the list was made.
func (p peer) ask(ctx context.Context, severityLabel model.LabelName, listen listener) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	a := answer{alerts: alertSet{}, silencedBy: map[members.AlertID][]string{}}
	if err := p.get(ctx, "alerts", maxAlertsBytes, func(d *json.Decoder) error { return decodeAlerts(d, severityLabel, listen, &a) }); err != nil {
		return answer{}, err
	}
	var err error
	if a.startedAt, err = p.startedAt(ctx); err != nil {
		return answer{}, err
	}
	a.silences, a.unexplained = p.silences(ctx, a.silencedBy)
	return a, nil
}

func (p peer) startedAt(ctx context.Context) (time.Time, error) {
	var status struct {
		Uptime time.Time `json:"uptime"` // when it started, despite the name
	}
	err := p.get(ctx, "status", maxStatusBytes, func(d *json.Decoder) error { return d.Decode(&status) })
	return status.Uptime, err
}

func (p peer) get(ctx context.Context, resource string, maxBytes int64, decode func(*json.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url.JoinPath("api/v2", resource).String(), nil)
	if err != nil {
		return withoutURL(err)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/api/v2/%s answered %d", resource, response.StatusCode)
	}
	err = decode(json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxBytes)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return fmt.Errorf("/api/v2/%s is over %d MiB", resource, maxBytes>>20)
	} else if err != nil {
		return fmt.Errorf("read /api/v2/%s: %w", resource, err)
	}
	return nil
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// decodeAlerts holds one alert's text at a time. It is strict, because what it
// overlooked would count as resolved.
func decodeAlerts(d *json.Decoder, severityLabel model.LabelName, listen listener, into *answer) error {
	if token, err := d.Token(); err != nil {
		return err
	} else if token != json.Delim('[') {
		return errors.New("it is not a list")
	}
	for d.More() {
		var alert struct {
			Labels map[model.LabelName]model.LabelValue `json:"labels"`
			Status struct {
				State      string   `json:"state"`
				SilencedBy []string `json:"silencedBy"`
			} `json:"status"`
			Receivers []struct {
				Name string `json:"name"`
			} `json:"receivers"`
		}
		if err := d.Decode(&alert); err != nil {
			return err
		}
		// As in a webhook, an empty label is no label.
		maps.DeleteFunc(alert.Labels, func(name model.LabelName, value model.LabelValue) bool { return name == "" || value == "" })
		if len(alert.Labels) == 0 {
			return errors.New("an alert has no labels")
		}
		var receivers []string
		for _, r := range alert.Receivers {
			receivers = append(receivers, r.Name)
		}
		listen(alert.Labels, receivers)
		add := func() {
			id := members.AlertOf(alert.Labels, severityLabel)
			if into.alerts[id] = max(into.alerts[id], presenceOf(alert.Status.State)); into.alerts[id] == members.Muted {
				into.silencedBy[id] = append(into.silencedBy[id], alert.Status.SilencedBy...)
			}
		}
		// Alertmanager's webhooks have the hidden labels and Grafana's do not, so both forms count.
		add()
		all := len(alert.Labels)
		if maps.DeleteFunc(alert.Labels, isHidden); len(alert.Labels) < all {
			add()
		}
	}
	_, err := d.Token()
	return err
}

func isHidden(name model.LabelName, _ model.LabelValue) bool {
	return strings.HasPrefix(string(name), "__") && strings.HasSuffix(string(name), "__")
}

func presenceOf(state string) members.Presence {
	switch state {
	case "active":
		return members.Unmuted
	case "suppressed":
		return members.Muted
	}
	return members.Pending
}

// peerRecord is what the polls so far have shown of one peer.
type peerRecord struct {
	alerts   alertSet // nil if the latest poll failed
	silences silenceSet
	// settledAt is when the peer has had time to be sent every alert: it keeps
	// none across a restart.
	settledAt time.Time
	// grace is how long an alert must be missing before that means anything. It is
	// zero for a peer whose restarts show in its uptime.
	grace time.Duration
	// missedAt has the alerts that the peer may still hold, each with the first
	// poll that lacked it, or zero.
	missedAt map[members.AlertID]time.Time
}

// add takes the answer to a poll, which is empty if that failed.
func (r *peerRecord) add(a answer, began time.Time, minUptime time.Duration) {
	wasAway := r.alerts == nil
	if r.alerts, r.silences = a.alerts, a.silences; a.alerts == nil {
		return
	}
	if !a.startedAt.IsZero() {
		r.settledAt, r.grace = a.startedAt.Add(minUptime), 0
	} else {
		// It may have restarted while it was away, or between any two polls.
		if r.grace = minUptime; wasAway {
			r.settledAt = began.Add(minUptime)
		}
	}

	missed := make(map[members.AlertID]time.Time, len(a.alerts))
	if r.grace > 0 || !r.settled(began) {
		for id, at := range r.missedAt {
			if at.IsZero() {
				at = began
			}
			if began.Sub(at) < minUptime {
				missed[id] = at
			}
		}
	}
	for id := range a.alerts {
		missed[id] = time.Time{}
	}
	r.missedAt = missed
}

func (r *peerRecord) settled(at time.Time) bool { return r.alerts != nil && !at.Before(r.settledAt) }

// snapshot is one poll of all of a cluster's peers.
type snapshot struct {
	began    time.Time // zero if none answered
	alerts   alertSet
	silences silenceSet
	held     map[members.AlertID]bool // what some peer lists, or may still hold
	// settledAt is since when every peer has been up for min_uptime. It is zero
	// unless all answered, and that was before the snapshot began.
	settledAt time.Time
	grace     time.Duration // the longest of the peers'
}

func merge(began time.Time, records []peerRecord) snapshot {
	s, complete := snapshot{alerts: alertSet{}, silences: silenceSet{}, held: map[members.AlertID]bool{}}, true
	for _, r := range records {
		if r.alerts != nil {
			s.began = began
		}
		for id, presence := range r.alerts {
			s.alerts[id] = max(s.alerts[id], presence)
		}
		for id, silence := range r.silences {
			s.silences[id] = s.silences[id].Longer(silence)
		}
		for id := range r.missedAt {
			s.held[id] = true
		}
		s.settledAt = when.Latest(s.settledAt, r.settledAt)
		s.grace, complete = max(s.grace, r.grace), complete && r.settled(began)
	}
	if !complete {
		s.settledAt = time.Time{}
	}
	return s
}

func (c *cluster) listing(earlier, latest snapshot) members.Listing {
	l := members.Listing{Source: c.source, Began: latest.began, Alerts: latest.alerts, Silences: latest.silences, Recent: earlier.held}
	// A restart between the two puts settledAt after the earlier one.
	if !earlier.settledAt.IsZero() && !latest.settledAt.IsZero() && !latest.settledAt.After(earlier.began) {
		// The grace also runs from a webhook whose alert no poll has seen.
		l.CompleteSince = earlier.began.Add(-earlier.grace)
	}
	return l
}
