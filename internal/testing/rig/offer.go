package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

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

// OfferSighting is [Replica.Sight] for any goroutine.
func (r *Replica) OfferSighting(ctx context.Context, kind, body string) (answer Sighting, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/api/v1/first-seen/"+kind, strings.NewReader(body))
	if err != nil {
		return answer, err
	}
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
