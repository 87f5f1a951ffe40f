package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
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
