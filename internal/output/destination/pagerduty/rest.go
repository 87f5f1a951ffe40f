package pagerduty

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
)

const (
	pageSize = 100
	// maxListed is how far PagerDuty lets a listing be paged.
	maxListed = 10_000
	// reservedRequests of the rate limit are left to whatever else uses the key.
	reservedRequests = 20
	// rateLimitWindow is the longest that the limit takes to reset.
	rateLimitWindow = time.Minute

	triggered    = "triggered"
	acknowledged = "acknowledged"
	resolved     = "resolved"
)

// errSpent ends a poll that has made all the requests that it may. It is no failure.
var errSpent = errors.New("no requests are left")

type reference struct {
	Type    string `json:"type"`
	Summary string `json:"summary"`
}

// person is empty for a service or an integration, which is how our own events show.
func (r reference) person() string {
	if r.Type != "user_reference" && r.Type != "user" {
		return ""
	}
	return cmp.Or(r.Summary, "someone")
}

type restIncident struct {
	ID               string    `json:"id"`
	Key              string    `json:"incident_key"`
	Status           string    `json:"status"`
	Urgency          string    `json:"urgency"`
	ChangedAt        time.Time `json:"last_status_change_at"`
	ChangedBy        reference `json:"last_status_change_by"`
	Acknowledgements []struct {
		At time.Time `json:"at"`
		By reference `json:"acknowledger"`
	} `json:"acknowledgements"`
	PendingActions []struct {
		Type string    `json:"type"`
		At   time.Time `json:"at"`
	} `json:"pending_actions"`
}

// orItself stands in for the alerts of a service that creates none. Its incidents have the key themselves.
func (inc restIncident) orItself(alerts []restAlert) []restAlert {
	if len(alerts) == 0 && inc.Key != "" {
		return []restAlert{{inc.Key, inc.Status}}
	}
	return alerts
}

func (inc restIncident) remote() notification.Remote {
	r := notification.Remote{ID: inc.ID, ChangedAt: inc.ChangedAt, By: inc.ChangedBy.person(), Via: notification.ViaPagerDuty, LowUrgency: inc.Urgency == "low"}
	switch inc.Status {
	case resolved:
		r.Status = notification.RemoteResolved
	case acknowledged:
		r.Status = notification.RemoteAcknowledged
		for _, ack := range inc.Acknowledgements {
			if r.By == "" && ack.By.person() != "" {
				r.By, r.ChangedAt = ack.By.person(), ack.At
			}
		}
		for _, pending := range inc.PendingActions {
			if pending.Type == "unacknowledge" {
				r.RingsAt = pending.At
			}
		}
	default:
		r.Status = notification.RemoteTriggered
	}
	return r
}

type restAlert struct {
	Key    string `json:"alert_key"`
	Status string `json:"status"`
}

// page has the list that was asked for. One that is nil was not in the answer.
type page struct {
	Incidents []restIncident `json:"incidents"`
	Alerts    []restAlert    `json:"alerts"`
	More      bool           `json:"more"`
}

// scheme is how a token is sent. Nothing documented tells a REST key from an OAuth token,
// so a refusal has the other one tried.
type scheme struct{ bearer bool }

func (s *scheme) header(token string) string {
	if s.bearer {
		return "Bearer " + token
	}
	return "Token token=" + token
}

// rest makes the requests of one poll.
type rest struct {
	client     *destination.Client
	url, token string
	scheme     *scheme
	made, may  int
	// resetAt is set once the key's rate limit is spent, or nearly.
	resetAt time.Time
}

func (r *rest) get(ctx context.Context, path string, query url.Values, offset int) (p page, err error) {
	if r.made >= r.may || !r.resetAt.IsZero() {
		return p, errSpent
	}
	query.Set("limit", strconv.Itoa(pageSize))
	query.Set("offset", strconv.Itoa(offset))
	resp, err := r.send(ctx, path, query)
	if err == nil && resp.Status == http.StatusUnauthorized {
		r.scheme.bearer = !r.scheme.bearer
		resp, err = r.send(ctx, path, query)
	}
	if err != nil {
		return p, err
	}
	r.heedLimit(resp)
	if !resp.OK() {
		return p, resp.Failure(resp.Reason())
	}
	// A proxy's page must not pass for "there are no incidents".
	if json.Unmarshal(resp.Body, &p) != nil || p.Incidents == nil && p.Alerts == nil {
		return p, &destination.Failure{Reason: destination.ServerError, Detail: "the answer is not that of PagerDuty's REST API; check api_url"}
	}
	return p, nil
}

func (r *rest) send(ctx context.Context, path string, query url.Values) (*destination.Response, error) {
	r.made++
	return r.client.Get(ctx, destination.Request{
		URL: strings.TrimSuffix(r.url, "/") + path + "?" + query.Encode(), Secret: r.token,
		Header: http.Header{"Authorization": {r.scheme.header(r.token)}, "Accept": {"application/vnd.pagerduty+json;version=2"}},
	})
}

func (r *rest) heedLimit(resp *destination.Response) {
	left, err := strconv.Atoi(resp.Header("Ratelimit-Remaining"))
	if resp.Status != http.StatusTooManyRequests && (err != nil || left > reservedRequests) {
		return
	}
	wait := rateLimitWindow
	if seconds, err := strconv.ParseUint(resp.Header("Ratelimit-Reset"), 10, 16); err == nil {
		wait = min(wait, time.Duration(seconds)*time.Second)
	}
	r.resetAt = time.Now().Add(wait)
}

// incidents lists the newest first. It is not complete if the poll reached lastRequest first.
func (r *rest) incidents(ctx context.Context, query url.Values, lastRequest int) (all []restIncident, complete bool, err error) {
	query.Set("date_range", "all") // the default is a month
	query.Set("sort_by", "created_at:desc")
	for offset := 0; offset < maxListed && r.made < lastRequest; offset += pageSize {
		p, err := r.get(ctx, "/incidents", query, offset)
		if all = append(all, p.Incidents...); err != nil || !p.More {
			return all, err == nil, err
		}
	}
	return all, false, nil
}

func alertsPath(incidentID string) string {
	return "/incidents/" + url.PathEscape(incidentID) + "/alerts"
}

func (r *rest) alerts(ctx context.Context, id string, query url.Values) (all []restAlert, err error) {
	for offset := 0; ; offset += pageSize {
		p, err := r.get(ctx, alertsPath(id), query, offset)
		if all = append(all, p.Alerts...); err != nil || !p.More {
			return all, err
		}
	}
}
