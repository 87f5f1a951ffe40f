// Package redisstore is a store in Redis, which several replicas can share.
package redisstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Options says where Redis is, by one of URL, Sentinel and Cluster, and how to sign in.
type Options struct {
	// URL is redis://[user:password@]host[:port][/db], or rediss:// for TLS.
	URL      string
	Sentinel *Sentinel
	// Cluster lists nodes, as host:port, from which the others are learnt.
	Cluster []string

	// Username and Password win over those in the URL. Password is called for
	// each new connection, so the secret can be rotated.
	Username string
	Password func() (string, error)

	// TLS, if set, turns TLS on whatever the URL's scheme, for Sentinels too. It is
	// called for each new connection, so certificates can be rotated.
	TLS func() (*tls.Config, error)

	// KeyPrefix starts every key; "alertgate" if empty.
	KeyPrefix string

	// Logger gets warnings about the servers' settings and lost data, and go-redis's own
	// messages. That library has one logger for the process, so the last one given wins.
	Logger *slog.Logger
}

// Store implements [store.Store]. No call outlasts its context's deadline.
type Store struct {
	client   client
	keys     keyspace
	markers  *markers
	presence presence
	servers  serverWatch
	logger   *slog.Logger

	wrongIndexes sync.Map // the keys that have been logged

	stop       context.CancelFunc
	background sync.WaitGroup
}

// client reaches the primaries of one kind of deployment, and never reads from a replica.
type client interface {
	Pipeline() redis.Pipeliner
	ForEachMaster(context.Context, func(context.Context, *redis.Client) error) error
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	Close() error
}

// exchangeTimeout bounds a dial, and what is asked in the background.
const exchangeTimeout = 2 * time.Second

// errBadURL gives no detail, because a parser's message quotes the password.
var errBadURL = errors.New("the Redis URL must be redis://[user:password@]host[:port][/db] or rediss://..., " +
	"with no query, and with special characters in the password percent-encoded")

// New checks the options. It does not wait for Redis, which need not be up.
func New(o Options) (*Store, error) {
	keys, err := newKeyspace(cmp.Or(o.KeyPrefix, "alertgate"))
	if err != nil {
		return nil, err
	}
	server := &redis.Options{}
	if o.Sentinel == nil && len(o.Cluster) == 0 {
		if server, err = parseURL(o.URL); err != nil {
			return nil, err
		}
	}
	logger := cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Logger != nil {
		redis.SetLogger(clientLogger{o.Logger})
	}
	if o.TLS == nil && server.TLSConfig != nil {
		o.TLS = fixedTLS(server.TLSConfig)
	}
	options := clientOptions(newDialer(o.TLS), credentials(cmp.Or(o.Username, server.Username), o.Password, server.Password))
	if o.TLS != nil {
		// The dialer does not use this one. It tells the cluster client which of a node's ports to take.
		if options.TLSConfig, err = o.TLS(); err != nil {
			return nil, err
		}
	}

	ctx, stop := context.WithCancel(context.Background())
	id := newClientID(time.Now())
	s := &Store{
		keys: keys, logger: logger, stop: stop,
		markers: &markers{member: markerPrefix + id}, presence: presence{member: alivePrefix + id},
		servers: serverWatch{cluster: len(o.Cluster) > 0},
	}
	options.OnConnect = s.servers.greet
	switch {
	case o.Sentinel != nil:
		watch := newSentinelWatch(*o.Sentinel, options, logger)
		s.client = watch.primary
		s.background.Go(func() { watch.run(ctx) })
	case len(o.Cluster) > 0:
		cluster := newCluster(o.Cluster, options)
		s.client = cluster
		s.background.Go(func() { followCluster(ctx, cluster, &s.servers) })
	default:
		options.Addrs, options.DB = []string{server.Addr}, server.DB
		s.client = newPrimary(options)
	}
	if o.Logger != nil {
		s.background.Go(func() { warnOfRisks(ctx, s.client, logger) })
	}
	return s, nil
}

func clientOptions(dial dialFunc, signIn credentialsFunc) redis.UniversalOptions {
	return redis.UniversalOptions{
		Dialer:                     dial,
		CredentialsProviderContext: signIn,

		// One quick retry replaces a connection that a restart has broken. Any
		// longer outage is the caller's to handle, and it must learn of it soon.
		ContextTimeoutEnabled: true,
		MaxRetries:            1,
		MinRetryBackoff:       5 * time.Millisecond,
		MaxRetryBackoff:       20 * time.Millisecond,
		DialerRetries:         1,
		DialTimeout:           exchangeTimeout,

		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func parseURL(raw string) (*redis.Options, error) {
	// An unescaped ? or # in a password would turn its start into the address.
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme == "unix" || strings.ContainsAny(raw, "?#") {
		return nil, errBadURL
	}
	server, err := redis.ParseURL(raw)
	if err != nil {
		return nil, errBadURL
	}
	return server, nil
}

type credentialsFunc func(context.Context) (username, password string, err error)

func credentials(username string, read func() (string, error), fallback string) credentialsFunc {
	return func(context.Context) (string, string, error) {
		if read == nil {
			return username, fallback, nil
		}
		password, err := read()
		if err != nil {
			return "", "", fmt.Errorf("read the Redis password: %w", err)
		}
		return username, cmp.Or(password, fallback), nil
	}
}

// Losses rises whenever Redis may have lost writes that it had acknowledged. One
// loss can raise it several times. A client that commits nothing must call Queues
// to find out.
func (s *Store) Losses() uint64 { return s.markers.losses.Load() + s.servers.replacements.Load() }

// Close implements [store.Store].
func (s *Store) Close() error {
	s.stop()
	err := s.client.Close()
	s.background.Wait()
	return err
}

// pause waits for d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// clientLogger logs at debug level: what matters also reaches a caller as an error.
type clientLogger struct{ logger *slog.Logger }

func (l clientLogger) Printf(ctx context.Context, format string, args ...any) {
	l.logger.DebugContext(ctx, "Redis client", "detail", fmt.Sprintf(format, args...))
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func fixedTLS(config *tls.Config) func() (*tls.Config, error) {
	return func() (*tls.Config, error) { return config, nil }
}

// newDialer dials with the TLS settings of the moment, or without TLS if readTLS is nil.
func newDialer(readTLS func() (*tls.Config, error)) dialFunc {
	if readTLS == nil {
		return redis.NewDialer(&redis.Options{DialTimeout: exchangeTimeout})
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		config, err := readTLS()
		if err != nil {
			return nil, fmt.Errorf("read the TLS settings: %w", err)
		}
		conn, err := redis.NewDialer(&redis.Options{DialTimeout: exchangeTimeout, TLSConfig: config})(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return peekableConn{conn, conn.(*tls.Conn).NetConn().(syscall.Conn)}, nil
	}
}

// peekableConn shows go-redis the socket under TLS. It peeks at that before it
// reuses a connection, and so drops one that the server has closed meanwhile.
// In protocol 2 nothing else arrives while a connection is idle.
type peekableConn struct {
	net.Conn
	socket syscall.Conn
}

func (c peekableConn) SyscallConn() (syscall.RawConn, error) { return c.socket.SyscallConn() }
