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

	"github.com/alertgate/alertgate/internal/incident"
)

const (
	pollTimeout    = 30 * time.Second
	maxStatusBytes = 16 << 20 // it holds the whole configuration
	maxAlertsBytes = 256 << 20
)

type alertSet = map[incident.AlertID]incident.Presence

// peer is one Alertmanager process.
type peer struct {
	url    *url.URL
	client *http.Client
	name   string // safe to log
}

// answer is a peer's whole list of alerts.
type answer struct {
	alerts    alertSet
	startedAt time.Time // zero if the peer does not say, as Grafana does not
}

// ask reads the status last, so that it shows any restart before the list was made.
func (p peer) ask(ctx context.Context, severityLabel model.LabelName) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	a := answer{alerts: alertSet{}}
	if err := p.get(ctx, "alerts", maxAlertsBytes, func(d *json.Decoder) error { return decodeAlerts(d, severityLabel, a.alerts) }); err != nil {
		return answer{}, err
	}
	var err error
	if a.startedAt, err = p.startedAt(ctx); err != nil {
		return answer{}, err
	}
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
func decodeAlerts(d *json.Decoder, severityLabel model.LabelName, into alertSet) error {
	if token, err := d.Token(); err != nil {
		return err
	} else if token != json.Delim('[') {
		return errors.New("it is not a list")
	}
	for d.More() {
		var alert struct {
			Labels map[model.LabelName]model.LabelValue `json:"labels"`
			Status struct {
				State string `json:"state"`
			} `json:"status"`
		}
		if err := d.Decode(&alert); err != nil {
			return err
		}
		// As in a webhook, an empty label is no label.
		maps.DeleteFunc(alert.Labels, func(name model.LabelName, value model.LabelValue) bool { return name == "" || value == "" })
		if len(alert.Labels) == 0 {
			return errors.New("an alert has no labels")
		}
		add := func() {
			id := incident.AlertOf(alert.Labels, severityLabel)
			into[id] = max(into[id], presenceOf(alert.Status.State))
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

func presenceOf(state string) incident.Presence {
	switch state {
	case "active":
		return incident.Unmuted
	case "suppressed":
		return incident.Muted
	}
	return incident.Pending
}
