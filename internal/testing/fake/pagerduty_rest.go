package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The REST API takes only these.
const (
	APIToken   = "not-a-real-rest-key"
	OAuthToken = "not-a-real-oauth-token"
)

const restLimitPerMinute = 960

// restAccount is the incidents as the REST API has them, oldest first.
type restAccount struct {
	incidents []*restIncident
	open      map[AlertKey]*restAlert
	service   Service

	requests, inWindow int
	window             time.Time
	revoked            bool
}

type restIncident struct {
	id, status string
	changedAt  time.Time
	by         string // empty for an event
	alerts     []*restAlert
	service    Service // as it was set when the incident was created
	ringsAt    time.Time
}

// Service is how the fake's services are set up.
type Service struct {
	// GroupsAlerts adds a new alert to the latest open incident, even an acknowledged one.
	GroupsAlerts bool
	LowUrgency   bool
	// WithoutAlerts has each incident hold its key itself, and list no alerts.
	WithoutAlerts bool
}

// SetService applies to the alerts that come from now on.
func (p *PagerDuty) SetService(s Service) { p.update(func() { p.rest.service = s }) }

type restAlert struct {
	key      AlertKey
	status   string
	incident *restIncident
}

func (p *PagerDuty) startREST(t testing.TB) {
	p.Now, p.rest.open = time.Now, map[AlertKey]*restAlert{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status int
		var body map[string]any
		p.update(func() { status, body = p.fetch(r, w.Header()) })
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client may have gone
	}))
	p.APIURL = server.URL
	t.Cleanup(server.Close)
}

// create reports whether the alert has opened an incident, which wakes someone.
func (p *PagerDuty) create(key AlertKey) (woke bool) {
	account := &p.rest
	if n := len(account.incidents); n == 0 || !account.service.GroupsAlerts || account.incidents[n-1].status == "resolved" {
		woke = true
		account.incidents = append(account.incidents, &restIncident{id: fmt.Sprintf("Q%06d", n+1), status: "triggered", changedAt: p.Now(), service: account.service})
	}
	inc := account.incidents[len(account.incidents)-1]
	account.open[key] = &restAlert{key, "triggered", inc}
	inc.alerts = append(inc.alerts, account.open[key])
	return woke
}

// change resolves every alert of the incident if a person does it, and otherwise only the key's.
func (p *PagerDuty) change(key AlertKey, status, by string) {
	alert := p.rest.open[key]
	if alert == nil {
		return
	}
	inc, othersOpen := alert.incident, false
	for _, each := range inc.alerts {
		if status == "resolved" && each.status == "triggered" && (by != "" || each == alert) {
			each.status = status
			delete(p.rest.open, each.key)
			delete(p.state.Open, each.key)
		}
		othersOpen = othersOpen || status == "resolved" && each.status == "triggered"
	}
	if !othersOpen && inc.status != status {
		inc.status, inc.changedAt, inc.by, inc.ringsAt = status, p.Now(), by, time.Time{}
	}
}

// Change makes a key's incident "triggered", "acknowledged" or "resolved". With no name, a timeout did it.
func (p *PagerDuty) Change(key AlertKey, status, by string) {
	p.update(func() { p.change(key, status, by) })
}

// Snooze has a person acknowledge a key's incident until some time. It does not end by itself.
func (p *PagerDuty) Snooze(key AlertKey, until time.Time, by string) {
	p.update(func() {
		p.change(key, "acknowledged", by)
		p.rest.open[key].incident.ringsAt = until
	})
}

// Reopen has a person trigger the latest incident of a key again. PagerDuty does not say whether that reopens its alert.
func (p *PagerDuty) Reopen(key AlertKey, withAlert bool, by string) {
	p.update(func() {
		for _, inc := range slices.Backward(p.rest.incidents) {
			if i := slices.IndexFunc(inc.alerts, func(a *restAlert) bool { return a.key == key }); i >= 0 {
				if inc.status, inc.changedAt, inc.by = "triggered", p.Now(), by; withAlert {
					inc.alerts[i].status, p.rest.open[key], p.state.Open[key] = "triggered", inc.alerts[i], Incident{}
				}
				return
			}
		}
	})
}

// Merge resolves a key's incident, whose alerts move to the other's and stay open.
func (p *PagerDuty) Merge(key, into AlertKey) {
	p.update(func() {
		source, target := p.rest.open[key].incident, p.rest.open[into].incident
		for _, alert := range source.alerts {
			alert.incident, target.alerts = target, append(target.alerts, alert)
		}
		source.alerts, source.status, source.changedAt, source.by = nil, "resolved", p.Now(), "Test User"
	})
}

// Seed opens an incident without an event.
func (p *PagerDuty) Seed(key AlertKey) { p.update(func() { p.trigger(key, Payload{}) }) }

// Revoke has the REST API refuse its key, or take it again.
func (p *PagerDuty) Revoke(revoked bool) { p.update(func() { p.rest.revoked = revoked }) }

// Spend uses up part of this minute's rate limit, as another user of the key would.
func (p *PagerDuty) Spend(requests int) {
	p.update(func() { p.rest.window, p.rest.inWindow = p.Now(), requests })
}

// RESTRequests counts the requests to APIURL.
func (p *PagerDuty) RESTRequests() (n int) {
	p.update(func() { n = p.rest.requests })
	return n
}

func restError(status int, message string) (int, map[string]any) {
	return status, map[string]any{"error": map[string]string{"message": message}}
}

func (p *PagerDuty) fetch(r *http.Request, reply http.Header) (int, map[string]any) {
	account, query := &p.rest, r.URL.Query()
	account.requests++
	if account.revoked || !slices.Contains([]string{"Token token=" + APIToken, "Bearer " + OAuthToken}, r.Header.Get("Authorization")) {
		return restError(http.StatusUnauthorized, "refused: "+r.Header.Get("Authorization"))
	}
	if p.Now().Sub(account.window) >= time.Minute {
		account.window, account.inWindow = p.Now(), 0
	}
	account.inWindow++
	reply.Set("Ratelimit-Remaining", strconv.Itoa(max(restLimitPerMinute-account.inWindow, 0)))
	reply.Set("Ratelimit-Reset", strconv.Itoa(int(account.window.Add(time.Minute).Sub(p.Now()).Seconds())))
	if account.inWindow > restLimitPerMinute {
		return restError(http.StatusTooManyRequests, "Rate Limit Exceeded")
	}

	offset, _ := strconv.Atoi(query.Get("offset"))
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "25"))
	if problem := firstBroken(
		rule{r.Method == http.MethodGet, "the key is read-only"},
		rule{r.Header.Get("Accept") == "application/vnd.pagerduty+json;version=2", "no API version in Accept"},
		rule{offset >= 0 && limit > 0 && limit <= 100 && offset+limit <= 10_000, "offset or limit is out of range"},
		rule{!query.Has("incident_key") || query.Get("incident_key") != "", "a blank incident_key matches everything"},
		rule{r.URL.Path != "/incidents" || query.Get("date_range") == "all", "without date_range=all, old incidents are left out"},
	); problem != "" {
		p.broken = append(p.broken, problem)
		return restError(http.StatusBadRequest, problem)
	}

	passes := func(filter, value string) bool { return !query.Has(filter) || slices.Contains(query[filter], value) }
	if r.URL.Path == "/incidents" {
		found := slices.DeleteFunc(slices.Clone(account.incidents), func(inc *restIncident) bool {
			return !passes("statuses[]", inc.status) || query.Has("incident_key") &&
				!slices.ContainsFunc(inc.alerts, func(a *restAlert) bool { return passes("incident_key", a.key.DedupKey) })
		})
		if query.Get("sort_by") == "created_at:desc" {
			slices.Reverse(found)
		}
		return restPage("incidents", found, offset, limit)
	}
	id, ofAlerts := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/incidents/"), "/alerts")
	i := slices.IndexFunc(account.incidents, func(inc *restIncident) bool { return inc.id == id })
	if i < 0 || !ofAlerts {
		return restError(http.StatusNotFound, "Not Found")
	}
	return restPage("alerts", slices.DeleteFunc(slices.Clone(account.incidents[i].alerts), func(a *restAlert) bool {
		return a.incident.service.WithoutAlerts || !passes("statuses[]", a.status) || !passes("alert_key", a.key.DedupKey)
	}), offset, limit)
}

func restPage[T interface{ fields() map[string]any }](name string, all []T, offset, limit int) (int, map[string]any) {
	items := []map[string]any{}
	for _, item := range all[min(offset, len(all)):min(offset+limit, len(all))] {
		items = append(items, item.fields())
	}
	return http.StatusOK, map[string]any{name: items, "offset": offset, "limit": limit, "more": offset+limit < len(all), "total": nil}
}

func (a *restAlert) fields() map[string]any {
	return map[string]any{"type": "alert", "alert_key": a.key.DedupKey, "status": a.status}
}

func (inc *restIncident) fields() map[string]any {
	at, who := inc.changedAt.UTC().Format(time.RFC3339), map[string]string{"type": "service_reference", "summary": "Service"}
	if inc.by != "" {
		who = map[string]string{"type": "user_reference", "summary": inc.by}
	}
	acknowledgements := []map[string]any{}
	if inc.status == "acknowledged" {
		acknowledgements = append(acknowledgements, map[string]any{"at": at, "acknowledger": who})
	}
	fields := map[string]any{
		"id": inc.id, "type": "incident", "status": inc.status, "incident_key": nil, "urgency": "high",
		"last_status_change_at": at, "last_status_change_by": who, "acknowledgements": acknowledgements,
	}
	if inc.service.LowUrgency {
		fields["urgency"] = "low"
	}
	if inc.service.WithoutAlerts {
		fields["incident_key"] = inc.alerts[0].key.DedupKey
	}
	if !inc.ringsAt.IsZero() {
		fields["pending_actions"] = []map[string]string{{"type": "unacknowledge", "at": inc.ringsAt.UTC().Format(time.RFC3339)}}
	}
	return fields
}
