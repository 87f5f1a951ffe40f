package web

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

const maxPooledBodyBytes = 1 << 20

var (
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

	errOverBudget = errors.New("over the budget")
)

// withBody reads a request's body within the limits, and counts it as in flight
// until use returns. Only bytes that have arrived take memory and budget:
// announcing a length costs a client nothing, so it must hold nothing.
func (s *server) withBody(w http.ResponseWriter, r *http.Request, use func(body []byte) *refusal) *refusal {
	limits := s.Engine.Rules.Config().Limits
	body := buffers.Get().(*bytes.Buffer)
	charged := chargedReader{Reader: http.MaxBytesReader(w, r.Body, limits.MaxBodyBytes), inflight: &s.inflight, budget: limits.MaxInflightBytes}
	defer func() {
		s.inflight.Add(-charged.bytes)
		if body.Reset(); body.Cap() <= maxPooledBodyBytes {
			buffers.Put(body)
		}
	}()

	var err error
	switch {
	case r.ContentLength > limits.MaxBodyBytes:
		err = &http.MaxBytesError{}
	case r.ContentLength > limits.MaxInflightBytes-s.inflight.Load():
		err = errOverBudget
	default:
		_, err = body.ReadFrom(&charged)
	}

	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case err == nil:
		return use(body.Bytes())
	case tooLarge:
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over limits.max_body_bytes (%d)", limits.MaxBodyBytes)}
	case errors.Is(err, errOverBudget):
		w.Header().Set("Connection", "close") // or net/http waits for the rest before it answers
		return &refusal{
			http.StatusServiceUnavailable,
			fmt.Sprintf("the bodies being handled are over limits.max_inflight_bytes (%d); try again", limits.MaxInflightBytes),
		}
	}
	return &refusal{http.StatusServiceUnavailable, "the body did not arrive whole: " + err.Error()}
}

// chargedReader adds what it reads to the bytes in flight.
type chargedReader struct {
	io.Reader
	inflight      *atomic.Int64
	budget, bytes int64
}

func (c *chargedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	if n > 0 && c.inflight.Add(int64(n)) > c.budget {
		return n, errOverBudget
	}
	return n, err
}
