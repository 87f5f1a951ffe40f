package rig

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// These types repeat the JSON names on purpose: a change to one must fail a test.

// Reply is the answer to a webhook.
type Reply struct {
	Incidents []Verdict `json:"incidents"`
	Invalid   []struct {
		Reason string `json:"reason"`
	} `json:"invalid"`
}

// Verdict is what a webhook did to one incident.
type Verdict struct {
	Fingerprint string `json:"fingerprint"`
	Decision    string `json:"decision"`
}

// Incident is an incident as the API shows it. A list leaves Timeline, Members and Cleared empty.
type Incident struct {
	Fingerprint string `json:"fingerprint"`
	State       string `json:"state"`
	Severity    string `json:"severity"`
	Firing      int    `json:"firing"`
	Timeline    []struct {
		At          string `json:"at"`
		Event       string `json:"event"`
		Reason      string `json:"reason"`
		Destination string `json:"destination"`
	} `json:"timeline"`
	Acknowledged struct {
		By string `json:"by"`
	} `json:"acknowledged"`
	Losses []Loss `json:"losses"`
	Storm  bool   `json:"storm"`
	Lanes  []struct {
		Destination string   `json:"destination"`
		FoldedInto  string   `json:"folded_into"`
		Pending     []string `json:"pending"`
	} `json:"lanes"`
	Members []Member `json:"members"`
	Cleared []Member `json:"cleared"`
}

// Member is an alert of an incident, or an incident of a storm.
type Member struct {
	Labels   Labels    `json:"labels"`
	EndsAt   time.Time `json:"ends_at"`
	Incident struct {
		Left bool `json:"left"`
	} `json:"incident"`
}

// Loss is a notification given up, or a key orphaned.
type Loss struct {
	Kind        string `json:"kind"`
	Destination string `json:"destination"`
	Key         string `json:"key"`
}

// WebhookURL is where Alertmanager sends.
func (r *Replica) WebhookURL() string { return r.URL + "/webhook" }

// PostBody sends a webhook, which must be accepted.
func (r *Replica) PostBody(body string) Reply {
	r.t.Helper()
	return decode[Reply](r.t, call(r.t, http.MethodPost, r.WebhookURL(), body))
}

// Post sends alerts in one webhook, which must be accepted.
func (r *Replica) Post(alerts ...Alert) Reply {
	r.t.Helper()
	return r.PostBody(encode(r.t, map[string][]Alert{"alerts": alerts}))
}

// Incidents returns the first page of the list. query is empty, or like "state=open".
func (r *Replica) Incidents(query string) []Incident {
	r.t.Helper()
	return r.list(query).Incidents
}

// Storms returns every storm, open or closed, with its members and timeline.
func (r *Replica) Storms() (storms []Incident) {
	r.t.Helper()
	const query = "limit=1000"
	for page := r.list(query); ; page = r.list(query + "&cursor=" + url.QueryEscape(page.Next)) {
		for _, listed := range page.Incidents {
			if listed.Storm {
				storms = append(storms, r.Incident(listed.Fingerprint))
			}
		}
		if page.Next == "" {
			return storms
		}
	}
}

type incidentPage struct {
	Incidents []Incident `json:"incidents"`
	Next      string     `json:"next"`
}

func (r *Replica) list(query string) incidentPage {
	r.t.Helper()
	return decode[incidentPage](r.t, call(r.t, http.MethodGet, r.URL+"/api/v1/incidents?"+query, ""))
}

// Incident returns one incident, which must exist.
func (r *Replica) Incident(fingerprint string) Incident {
	r.t.Helper()
	return decode[Incident](r.t, call(r.t, http.MethodGet, r.URL+"/api/v1/incidents/"+fingerprint, ""))
}

// Sighting is the answer to a first-seen event.
type Sighting struct {
	First       bool   `json:"first"`
	Signature   string `json:"signature"`
	CanonicalID string `json:"canonical_id"`
	Unrecorded  string `json:"unrecorded"`
}

// Sight reports an event, which must be accepted.
func (r *Replica) Sight(kind, body string) Sighting {
	r.t.Helper()
	return decode[Sighting](r.t, call(r.t, http.MethodPost, r.URL+"/api/v1/first-seen/"+kind, body))
}

// Entry is an entry of any registry.
type Entry struct {
	Fingerprint string `json:"fingerprint"`
	Tag         string `json:"tag"`
	Fields      Labels `json:"fields"`
	Count       int    `json:"count"`
}

// Entries returns the first page of a registry, such as "drops" or "first-seen/error".
func (r *Replica) Entries(registry string) []Entry {
	r.t.Helper()
	type page struct {
		Entries []Entry `json:"entries"`
	}
	return decode[page](r.t, call(r.t, http.MethodGet, r.URL+"/api/v1/"+registry, "")).Entries
}

// Metric sums the series of name that have all of labels, each written as
// `code="200"`. With no such series it fails the test, so a typo never reads as zero.
func (r *Replica) Metric(name string, labels ...string) float64 {
	r.t.Helper()
	sum, found := 0.0, false
	for line := range strings.Lines(string(call(r.t, http.MethodGet, r.URL+"/metrics", ""))) {
		matches := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && (strings.Contains(line, "{"+label) || strings.Contains(line, ","+label))
		}
		if !matches {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			r.t.Fatal(err)
		}
		sum, found = sum+value, true
	}
	if !found {
		r.t.Fatalf("/metrics has no %s%v", name, labels)
	}
	return sum
}

// WaitWebhooks waits until n more webhooks have been accepted.
func (r *Replica) WaitWebhooks(n int) {
	r.t.Helper()
	accepted := func() int { return int(r.Metric("alertgate_webhook_requests_total", `code="200"`)) }
	want := accepted() + n
	r.Until("more webhooks have come", func() bool { return accepted() >= want })
}

// WaitDelivered waits until all that any replica of this store has decided on has been delivered.
func (r *Replica) WaitDelivered() {
	r.t.Helper()
	r.Until("the outboxes are empty", func() bool { return r.Metric("alertgate_outbox_depth") == 0 })
}

// WaitHandedOver waits until the replica works from the store, and its journal is empty.
func (r *Replica) WaitHandedOver() {
	r.t.Helper()
	r.Until("the store has taken over the journal", func() bool {
		return r.Metric("alertgate_store_up") == 1 && r.Metric("alertgate_journal_incidents") == 0
	})
}
