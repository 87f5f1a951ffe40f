package destination

import (
	"context"
	"net"
	"net/http"
	"sync"

	commoncfg "github.com/prometheus/common/config"
)

const maxRedirects = 5

// pool is an HTTP client whose connections can all be closed.
// CloseIdleConnections is not enough: it spares an HTTP/2 connection for as
// long as any request, even a cancelled one, is still on it.
type pool struct {
	http     *http.Client
	requests sync.WaitGroup
	hangUp   context.CancelFunc
}

func newPool(name string, cfg commoncfg.HTTPClientConfig) (*pool, error) {
	lifetime, hangUp := context.WithCancel(context.Background())
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &pooledConn{Conn: conn, leave: context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
	}
	client, err := commoncfg.NewClientFromConfig(cfg, name, commoncfg.WithDialContextFunc(dial))
	if err != nil {
		hangUp()
		return nil, err
	}
	if cfg.FollowRedirects {
		client.CheckRedirect = followOnlyPosts
	}
	return &pool{http: client, hangUp: hangUp}, nil
}

// close hangs up once the requests under way have ended. No more may start.
func (p *pool) close() {
	p.requests.Wait()
	p.hangUp()
}

// followOnlyPosts takes 307 and 308. The other redirects would drop the body,
// and the answer to a GET would be mistaken for a delivery.
func followOnlyPosts(next *http.Request, via []*http.Request) error {
	if next.Method != http.MethodPost || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer") // the first URL may be a credential
	return nil
}

// pooledConn lets its pool forget it when the transport closes it.
type pooledConn struct {
	net.Conn
	leave func() bool
}

func (c *pooledConn) Close() error {
	c.leave()
	return c.Conn.Close()
}
