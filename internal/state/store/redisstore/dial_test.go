package redisstore

import (
	"crypto/tls"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store/storetest"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestIdleTLSConnectionsThatTheServerClosedFailNoCall(t *testing.T) {
	t.Parallel()
	certificate := newCertificate(t)
	server := servers.RedisSetup{TLS: certificate}.Server(t)
	s := open(t, Options{URL: server.URL, TLS: fixedTLS(certificate.Config)})

	// More connections than a call has attempts.
	var blocked sync.WaitGroup
	for range 5 {
		blocked.Go(func() {
			pipe := s.client.(*primary).current().Pipeline()
			pipe.Do(t.Context(), "blpop", "nothing", "0.2")
			_, _ = pipe.Exec(t.Context()) // it finds nothing
		})
	}
	blocked.Wait()
	opened := func() string {
		return server.Client.InfoMap(t.Context(), "stats").Item("Stats", "total_connections_received")
	}
	before := opened()
	storetest.MustCommit(t, s, enqueue("a", 1))
	if after := opened(); after != before {
		t.Errorf("sound connections were not reused: %s became %s", before, after)
	}

	check(t, server.Client.ClientKillByFilter(t.Context(), "type", "normal").Err())
	storetest.MustCommit(t, s, enqueue("b", 2))
}

func TestRotatedCertificatesAreUsedByTheNextConnection(t *testing.T) {
	t.Parallel()
	old, rotated := newCertificate(t), newCertificate(t)
	server := servers.RedisSetup{TLS: old}.Server(t)
	var current atomic.Pointer[tls.Config]
	current.Store(old.Config)
	s := open(t, Options{URL: server.URL, TLS: func() (*tls.Config, error) { return current.Load(), nil }})
	storetest.MustCommit(t, s, enqueue("a", 1))

	current.Store(rotated.Config)
	check(t, server.Client.Do(t.Context(), "config", "set",
		"tls-cert-file", rotated.CertFile, "tls-key-file", rotated.KeyFile, "tls-ca-cert-file", rotated.CertFile).Err())
	check(t, server.Client.ClientKillByFilter(t.Context(), "type", "normal").Err())
	storetest.MustCommit(t, s, enqueue("b", 2))
}
