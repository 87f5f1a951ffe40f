package destination

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// maxRetryAfter keeps one mistaken header from silencing a destination for days.
const maxRetryAfter = time.Hour

// Response is a provider's answer.
type Response struct {
	Status int
	Body   []byte // may quote secrets: report it through Failure only

	header  http.Header
	secrets []string
}

// OK reports whether the status is 2xx.
func (r *Response) OK() bool { return r.Status/100 == 2 }

// Reason classifies a response that did not deliver, by its status alone.
func (r *Response) Reason() Reason {
	switch r.Status {
	case http.StatusTooManyRequests:
		return RateLimited
	case http.StatusRequestTimeout:
		return Timeout
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return Content
	case http.StatusConflict, http.StatusTooEarly:
		return ServerError
	}
	if r.Status >= 300 && r.Status < 500 {
		return Credential // the URL or its credential is wrong; another message would fare no better
	}
	return ServerError
}

// Failure reports the response as a failed attempt.
func (r *Response) Failure(reason Reason) *Failure {
	text := fmt.Sprintf("HTTP %d %s", r.Status, r.Body)
	if r.Status/100 == 3 {
		text = fmt.Sprintf("HTTP %d: redirect not followed; configure the final URL", r.Status)
	}
	return &Failure{Reason: reason, Detail: detail(text, r.secrets), RetryAfter: retryAfter(r.header, time.Now())}
}

// retryAfter reads seconds or a date, the latter by the server's own clock if it tells it.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
