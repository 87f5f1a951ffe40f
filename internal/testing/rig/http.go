package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// No connection is kept, because a restart would leave it dead.
var client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// call returns the body of the reply, which must be a 200.
func call(t testing.TB, method, url, body string) []byte {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s: %s (read error: %v)", method, url, response.Status, reply, err)
	}
	return reply
}

func encode(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decode[T any](t testing.TB, text []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("decode %s: %v", text, err)
	}
	return value
}

// Offer sends alerts in one webhook, and returns the status, whatever it is.
// Unlike a Replica's methods, it may be called from any goroutine.
func Offer(ctx context.Context, url string, alerts ...Alert) (int, error) {
	body, err := json.Marshal(map[string][]Alert{"alerts": alerts})
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// OfferAlerts is [Replica.Post] for any goroutine.
func (r *Replica) OfferAlerts(ctx context.Context, alerts ...Alert) (Reply, error) {
	body, err := json.Marshal(map[string][]Alert{"alerts": alerts})
	if err != nil {
		return Reply{}, err
	}
	return try[Reply](ctx, http.MethodPost, r.WebhookURL(), string(body))
}

// OfferSighting is [Replica.Sight] for any goroutine.
func (r *Replica) OfferSighting(ctx context.Context, kind, body string) (Sighting, error) {
	return try[Sighting](ctx, http.MethodPost, r.URL+"/api/v1/first-seen/"+kind, body)
}

// OfferAcknowledgement acknowledges an incident, from any goroutine.
func (r *Replica) OfferAcknowledgement(ctx context.Context, fingerprint string) (Incident, error) {
	return try[Incident](ctx, http.MethodPost, r.URL+"/api/v1/incidents/"+fingerprint+"/acknowledge", `{"by": "Ada"}`)
}

// FindIncident is Incident for one that may not exist.
func (r *Replica) FindIncident(ctx context.Context, fingerprint string) (Incident, error) {
	return try[Incident](ctx, http.MethodGet, r.URL+"/api/v1/incidents/"+fingerprint, "")
}

// try takes any status but 200 for an error.
func try[T any](ctx context.Context, method, url, body string) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer, errors.New(response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}
