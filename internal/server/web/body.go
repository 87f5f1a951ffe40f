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

const (
	maxPooledBodyBytes = 1 << 20
	// decodedSize is how many times its size a body may take while it is handled. See BenchmarkHugeBody.
	decodedSize = 25
)

var (
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

	errOverBudget = errors.New("over the budget")
)

// withBody reads a request's body within the limits, and counts it as in flight
// until use returns. Only bytes that have arrived take memory and budget:
// announcing a length costs a client nothing, so it must hold nothing.
func withBody[T any](s *server, w http.ResponseWriter, r *http.Request, use func(body []byte) (T, *refusal)) (none T, _ *refusal) {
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
		defer s.decoded.reserve(int64(body.Len())*decodedSize, limits.MaxInflightBytes)()
		return use(body.Bytes())
	case tooLarge:
		return none, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over limits.max_body_bytes (%d)", limits.MaxBodyBytes)}
	case errors.Is(err, errOverBudget):
		w.Header().Set("Connection", "close") // or net/http waits for the rest before it answers
		return none, &refusal{
			http.StatusServiceUnavailable,
			fmt.Sprintf("the bodies being handled are over limits.max_inflight_bytes (%d); try again", limits.MaxInflightBytes),
		}
	}
	return none, &refusal{http.StatusServiceUnavailable, "the body did not arrive whole: " + err.Error()}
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

// memoryBudget makes bodies take turns where, decoded, they would not fit together.
type memoryBudget struct {
	freed *sync.Cond
	used  int64
}

func newMemoryBudget() *memoryBudget { return &memoryBudget{freed: sync.NewCond(new(sync.Mutex))} }

// reserve waits for room. No body counts for more than three quarters of the limit,
// so that any legal one gets its turn and small ones pass it.
func (m *memoryBudget) reserve(bytes, limit int64) (release func()) {
	bytes = min(bytes, limit-limit/4)
	m.freed.L.Lock()
	defer m.freed.L.Unlock()
	for m.used+bytes > limit {
		m.freed.Wait()
	}
	m.used += bytes
	return func() {
		m.freed.L.Lock()
		defer m.freed.L.Unlock()
		m.used -= bytes
		m.freed.Broadcast()
	}
}
