package history

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/api"

	"github.com/alertgate/alertgate/internal/core/when"
)

const (
	// The pauses double, and add up to about half a minute.
	maxRetries = 6
	firstPause = 500 * time.Millisecond
	maxPause   = time.Minute
)

// tooMuch matches how Prometheus and VictoriaMetrics refuse a query that a shorter range may get past.
var tooMuch = regexp.MustCompile(`too many samples|maxSamplesPer`)

// retrier repeats a request that a server was too busy for, or failed at.
type retrier struct{ api.Client }

func (r retrier) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	for retries := 0; ; retries++ {
		response, body, err := r.Client.Do(ctx, request)
		if err != nil || retries == maxRetries || !mayPass(response.StatusCode) || tooMuch.Match(body) {
			return response, body, err
		}
		pause := when.Doubled(firstPause, retries, maxPause)
		if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
			pause = min(time.Duration(seconds)*time.Second, maxPause)
		}
		select {
		case <-ctx.Done():
			return response, body, nil // the refusal says more than the timeout
		case <-time.After(pause):
		}
		if request = request.Clone(ctx); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, nil, err
			}
		}
	}
}

func mayPass(status int) bool {
	return status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}
