package history

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/api"
)

// partialWarner reports VictoriaMetrics's isPartial, a field that the API client drops.
type partialWarner struct {
	api.Client
	observer Observer
}

func (w partialWarner) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := w.Client.Do(ctx, request)
	var answer struct {
		IsPartial bool `json:"isPartial"`
	}
	if bytes.Contains(body, []byte(`"isPartial"`)) && json.Unmarshal(body, &answer) == nil && answer.IsPartial {
		w.observer.Warn("the server's answer is partial (isPartial): some of its storage did not reply, so alerts may be missing")
	}
	return response, body, err
}
