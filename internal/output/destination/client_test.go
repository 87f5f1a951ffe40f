package destination_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/output/destination"
)

// site answers over TLS. A request for /slow waits for release.
type site struct {
	*httptest.Server
	client                   *destination.Client
	arrived, release, closed chan struct{}
	seen, silent             sync.Map // connections, by remote address
}

func forEachProtocol(t *testing.T, test func(*testing.T, *site)) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			s := &site{arrived: make(chan struct{}, 8), release: make(chan struct{}), closed: make(chan struct{}, 8)}
			s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.Proto != protocol {
					t.Errorf("the request came over %s", r.Proto)
				}
				s.serve(t.Context(), r)
			}))
			s.EnableHTTP2 = protocol == "HTTP/2.0"
			s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateClosed {
					s.closed <- struct{}{}
				}
			}
			s.StartTLS()
			t.Cleanup(s.Close)

			config := commoncfg.DefaultHTTPClientConfig
			config.TLSConfig.InsecureSkipVerify = true
			var err error
			if s.client, err = destination.NewClient("test", config, patience); err != nil {
				t.Fatal(err)
			}
			test(t, s)
		})
	}
}

func (s *site) serve(test context.Context, r *http.Request) {
	s.seen.Store(r.RemoteAddr, nil)
	if _, silent := s.silent.Load(r.RemoteAddr); silent {
		<-test.Done()
	} else if r.URL.Path == "/slow" {
		s.arrived <- struct{}{}
		select {
		case <-s.release:
		case <-test.Done():
		}
	}
}

// silence makes the connections so far answer no new request.
func (s *site) silence() {
	for address := range s.seen.Range {
		s.silent.Store(address, nil)
	}
}

func (s *site) post(ctx context.Context, path string) error {
	_, err := s.client.Post(ctx, destination.Request{URL: s.URL + path})
	return err
}

// startSlow returns once the site has the request.
func (s *site) startSlow(t *testing.T, result chan<- error) {
	go func() { result <- s.post(t.Context(), "/slow") }()
	await(t, "the slow request", s.arrived)
}

const patience = 20 * time.Second

func await[T any](t *testing.T, what string, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return v
}

func TestARetryAvoidsTheConnectionsThatWentSilent(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *site) {
		// Over HTTP/1.1 these leave two idle connections, and over HTTP/2 one that is in use.
		done := make(chan error, 3)
		for range 3 {
			s.startSlow(t, done)
		}
		for range 2 {
			s.release <- struct{}{}
			if err := await(t, "an answer", done); err != nil {
				t.Fatal(err)
			}
		}
		s.silence()

		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if f, ok := errors.AsType[*destination.Failure](s.post(ctx, "/")); !ok || f.Reason != destination.Timeout {
			t.Fatalf("got %v, want a timeout", f)
		}
		if err := s.post(t.Context(), "/"); err != nil {
			t.Errorf("the retry: %v", err)
		}
		close(s.release)
		if err := await(t, "the last answer", done); err != nil {
			t.Errorf("the request that was under way: %v", err)
		}
	})
}

func TestDisconnectClosesConnectionsAndCutsNothingOff(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, s *site) {
		result := make(chan error, 1)
		s.startSlow(t, result)
		s.client.Disconnect()
		close(s.release)
		if err := await(t, "the answer", result); err != nil {
			t.Errorf("the request that was under way: %v", err)
		}
		await(t, "the connection to close", s.closed)
		if err := s.post(t.Context(), "/"); err != nil {
			t.Errorf("a later request: %v", err)
		}
	})
}
