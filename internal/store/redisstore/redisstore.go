// Package redisstore is a store in Redis, which several replicas can share.
package redisstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Options says where the server is and how to sign in.
type Options struct {
	// URL is redis://[user:password@]host[:port][/db], or rediss:// for TLS.
	URL string

	// Username and Password win over those in the URL. Password is called for
	// each new connection, so the secret can be rotated.
	Username string
	Password func() (string, error)

	// TLS, if set, turns TLS on whatever the URL's scheme.
	TLS *tls.Config

	// KeyPrefix starts every key; "alertgate" if empty.
	KeyPrefix string

	// Logger gets go-redis's own messages. That library has one logger for the
	// process, so the last one given wins.
	Logger *slog.Logger
}

// Store implements [store.Store]. No call outlasts its context's deadline.
type Store struct {
	client redis.UniversalClient
	keys   keyspace
}

// errBadURL gives no detail, because a parser's message quotes the password.
var errBadURL = errors.New("the Redis URL must be redis://[user:password@]host[:port][/db] or rediss://..., " +
	"with no query, and with special characters in the password percent-encoded")

// New checks the options. It does not connect, so the server need not be up.
func New(o Options) (*Store, error) {
	keys, err := newKeyspace(cmp.Or(o.KeyPrefix, "alertgate"))
	if err != nil {
		return nil, err
	}
	server, err := parseURL(o.URL)
	if err != nil {
		return nil, err
	}
	if o.Logger != nil {
		redis.SetLogger(clientLogger{o.Logger})
	}
	client := redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs:                      []string{server.Addr},
		DB:                         server.DB,
		TLSConfig:                  cmp.Or(o.TLS, server.TLSConfig),
		CredentialsProviderContext: o.credentials(server),

		// One quick retry replaces a connection that a restart has broken. Any
		// longer outage is the caller's to handle, and it must learn of it soon.
		ContextTimeoutEnabled: true,
		MaxRetries:            1,
		MinRetryBackoff:       5 * time.Millisecond,
		MaxRetryBackoff:       20 * time.Millisecond,
		DialerRetries:         1,
		DialTimeout:           2 * time.Second,

		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	return &Store{client: client, keys: keys}, nil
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

func (o Options) credentials(server *redis.Options) func(context.Context) (string, string, error) {
	username := cmp.Or(o.Username, server.Username)
	return func(context.Context) (string, string, error) {
		if o.Password == nil {
			return username, server.Password, nil
		}
		password, err := o.Password()
		if err != nil {
			return "", "", fmt.Errorf("read the Redis password: %w", err)
		}
		return username, cmp.Or(password, server.Password), nil
	}
}

// Close implements [store.Store].
func (s *Store) Close() error { return s.client.Close() }

// clientLogger logs at debug level: what matters also reaches a caller as an error.
type clientLogger struct{ logger *slog.Logger }

func (l clientLogger) Printf(ctx context.Context, format string, args ...any) {
	l.logger.DebugContext(ctx, "Redis client", "detail", fmt.Sprintf(format, args...))
}
