// Package fake has strict stand-ins for PagerDuty, Slack and a webhook
// endpoint, built from their documentation. They listen on loopback, and fail
// the test at its end if a request broke one of the provider's rules.
package fake

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"
)

const defaultPatience = 30 * time.Second

// Request is what a fault hook sees.
type Request struct {
	// Context ends when the client gives up or the test ends.
	Context context.Context
	Path    string
	Header  http.Header
	Body    []byte
	// Connection carried it.
	Connection *Connection
}

// Connection is one of a client's. It closes when that client dies.
type Connection struct{ closedAt atomic.Pointer[time.Time] }

type connectionKey struct{}

// ClosedBefore reports whether the fake saw it close before some time.
func (c *Connection) ClosedBefore(t time.Time) bool {
	at := c.closedAt.Load()
	return at != nil && at.Before(t)
}

// Fault replaces the normal handling of a request.
type Fault struct {
	// Accept lets the request take effect all the same.
	Accept bool
	// Status, Header and Body are the reply. With no Status, the connection is dropped.
	Status int
	Header http.Header
	Body   string
}

// LoseResponse accepts a request, and then drops the connection.
func LoseResponse() *Fault { return &Fault{Accept: true} }

type reply struct {
	status int
	body   string
}

func jsonReply(status int, fields map[string]any) reply {
	body, _ := json.Marshal(fields) // only strings and booleans
	return reply{status, string(body)}
}

// state is what a fake has recorded.
type state[S any] interface{ clone() S }

// Server is what every fake has.
type Server[S state[S]] struct {
	// URL is "http://127.0.0.1:port".
	URL string
	// Patience is how long Wait waits: 30 seconds unless changed.
	Patience time.Duration
	// Watch, if it is set before the first request, sees each one that takes effect, in order.
	// It must not call the fake.
	Watch func(r Request, answer string, answerLost bool)

	answer                func(Request) reply // called with mu held
	fault                 atomic.Pointer[func(Request) *Fault]
	requests, connections atomic.Int64

	mu      sync.Mutex
	state   S
	broken  []string
	changed chan struct{} // closed and replaced after each request
}

func (s *Server[S]) start(t testing.TB, answer func(Request) reply) {
	s.answer, s.changed, s.Patience = answer, make(chan struct{}), defaultPatience
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	var open sync.Map
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		c := &Connection{}
		open.Store(conn, c)
		s.connections.Add(1)
		return context.WithValue(ctx, connectionKey{}, c)
	}
	server.Config.ConnState = func(conn net.Conn, to http.ConnState) {
		if to == http.StateClosed || to == http.StateHijacked {
			c, _ := open.LoadAndDelete(conn)
			c.(*Connection).closedAt.Store(new(time.Now()))
		}
	}
	server.Start()
	s.URL = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if broken := s.TakeBroken(); len(broken) > 0 {
			t.Errorf("%d requests broke the provider's rules, first: %q", len(broken), broken[:min(len(broken), 5)])
		}
	})
}

func (s *Server[S]) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // a client killed in mid-request breaks no rule
	}
	s.requests.Add(1)
	request := Request{Context: r.Context(), Path: r.URL.Path, Header: r.Header, Body: body, Connection: r.Context().Value(connectionKey{}).(*Connection)}
	var fault *Fault
	if hook := s.fault.Load(); hook != nil && *hook != nil {
		fault = (*hook)(request)
	}

	var answer reply
	s.update(func() {
		switch {
		case r.Method != http.MethodPost || !utf8.Valid(body):
			s.broken = append(s.broken, "not a POST of valid UTF-8")
			answer = reply{http.StatusBadRequest, "bad request"}
		case fault == nil || fault.Accept:
			if answer = s.answer(request); s.Watch != nil {
				s.Watch(request, answer.body, fault != nil)
			}
		}
	})
	if fault != nil {
		if fault.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), fault.Header)
		answer = reply{fault.Status, fault.Body}
	}
	if json.Valid([]byte(answer.body)) {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body) // the client may have gone
}

func (s *Server[S]) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// SetFault has hook see each request first; nil from it means no fault. It runs
// concurrently and may block, to delay a reply. SetFault(nil) mends the fake.
func (s *Server[S]) SetFault(hook func(Request) *Fault) { s.fault.Store(&hook) }

// Requests counts the requests so far, with those refused or faulted.
func (s *Server[S]) Requests() int { return int(s.requests.Load()) }

// Connections counts the connections so far.
func (s *Server[S]) Connections() int { return int(s.connections.Load()) }

// TakeBroken returns the rules broken so far, which then no longer fail the test.
func (s *Server[S]) TakeBroken() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	broken := s.broken
	s.broken = nil
	return broken
}

// State returns a copy of what has been recorded.
func (s *Server[S]) State() S {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.clone()
}

// Wait returns the state once it satisfies holds, and fails the test if it does
// not within Patience. It checks after each request. For speed holds gets the
// live state: it must not keep it, nor call the fake except for Requests.
func (s *Server[S]) Wait(t testing.TB, what string, holds func(S) bool) S {
	t.Helper()
	timeout := time.After(s.Patience)
	for {
		s.mu.Lock()
		if holds(s.state) {
			defer s.mu.Unlock()
			return s.state.clone()
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("waited %s for %s; after %d requests the fake has %v", s.Patience, what, s.Requests(), s.State())
		}
	}
}

// rule is a provider's demand on a request.
type rule struct {
	holds   bool
	problem string
}

func firstBroken(rules ...rule) string {
	for _, r := range rules {
		if !r.holds {
			return r.problem
		}
	}
	return ""
}
