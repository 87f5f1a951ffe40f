package redisstore

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"syscall"

	"github.com/redis/go-redis/v9"
)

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
