package destination

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/version"
)

const (
	maxResponseBytes = 256 << 10
	maxListingBytes  = 8 << 20 // of the answer to a GET
)

// Client posts JSON, and turns what goes wrong into a *Failure with no secret in it.
type Client struct {
	name    string
	config  commoncfg.HTTPClientConfig
	timeout time.Duration

	mu   sync.Mutex
	pool *pool // nil until a request needs one
}

// NewClient returns a Client that gives each request timeout, or no limit if that is 0.
// It checks the TLS files, but builds no HTTP client before the first request.
func NewClient(name string, config commoncfg.HTTPClientConfig, timeout time.Duration) (*Client, error) {
	if _, err := commoncfg.NewTLSConfig(&config.TLSConfig); err != nil {
		return nil, err
	}
	return &Client{name: name, config: config, timeout: timeout}, nil
}

// Disconnect closes the connections once the requests under way have ended.
// A later request makes new ones.
func (c *Client) Disconnect() {
	c.mu.Lock()
	p := c.pool
	c.mu.Unlock()
	c.retire(p)
}

// acquire counts a request into the current pool. The caller counts it out.
func (c *Client) acquire() (p *pool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pool == nil {
		if c.pool, err = newPool(c.name, c.config); err != nil {
			return nil, err
		}
	}
	c.pool.requests.Add(1)
	return c.pool, nil
}

// retire keeps further requests off p, unless it has been replaced already.
func (c *Client) retire(p *pool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p != nil && p == c.pool {
		c.pool = nil
		go p.close()
	}
}

// Request is one POST or GET.
type Request struct {
	URL    string // treated as a secret
	Header http.Header
	Body   any    // encoded as JSON
	Secret string // a credential in Header or Body
}

// Post sends r, and returns the response whatever its status. An error is a *Failure.
func (c *Client) Post(ctx context.Context, r Request) (*Response, error) {
	body, err := Encode(r.Body)
	if err != nil {
		return nil, &Failure{Reason: Content, Detail: detail(err.Error(), nil)}
	}
	return c.do(ctx, http.MethodPost, r, body)
}

// Get is as Post, with no body. It follows no redirect.
func (c *Client) Get(ctx context.Context, r Request) (*Response, error) {
	return c.do(ctx, http.MethodGet, r, nil)
}

func (c *Client) do(ctx context.Context, method string, r Request, body []byte) (*Response, error) {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	req, err := http.NewRequestWithContext(ctx, method, r.URL, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return nil, &Failure{Reason: Credential, Detail: "the URL is not an absolute http or https URL"}
	}
	maps.Copy(req.Header, r.Header)
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("User-Agent", strings.TrimSuffix("alertgate/"+version.Version, "/"))
	secrets := append([]string{r.Secret}, secretsIn(req.URL)...)

	p, err := c.acquire()
	if err != nil {
		return nil, &Failure{Reason: Credential, Detail: detail("http_config: "+err.Error(), secrets)}
	}
	defer p.requests.Done()
	resp, failure := exchange(p.http, req, secrets)
	if failure == nil {
		return resp, nil
	}
	if failure.Reason == Timeout {
		// The connection may have died silently, and the pool's others with it.
		c.retire(p)
	}
	return nil, failure
}

func exchange(client *http.Client, req *http.Request, secrets []string) (*Response, *Failure) {
	resp, err := client.Do(req)
	if err != nil {
		// Do wraps the cause in a *url.Error, which quotes the URL.
		return nil, transportFailure(req.Context(), errors.Unwrap(err), secrets)
	}
	defer resp.Body.Close()
	limit := int64(maxResponseBytes)
	if req.Method == http.MethodGet {
		limit = maxListingBytes
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, limit))
	if err != nil {
		return nil, transportFailure(req.Context(), err, secrets)
	}
	// This is the request as it was sent, with what http_config added.
	_, credentials, _ := strings.Cut(resp.Request.Header.Get("Authorization"), " ")
	return &Response{Status: resp.StatusCode, Body: answer, header: resp.Header, secrets: append(secrets, credentials)}, nil
}

// Encode returns v as Post sends it.
func Encode(v any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // or "<" would count six times against size limits
	err := encoder.Encode(v)
	return body.Bytes(), err
}

func transportFailure(ctx context.Context, err error, secrets []string) *Failure {
	netErr, ok := errors.AsType[net.Error](err)
	if (ok && netErr.Timeout()) || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Failure{Reason: Timeout, Detail: detail("no answer in time: "+err.Error(), secrets)}
	}
	return &Failure{Reason: Network, Detail: detail(err.Error(), secrets)}
}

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

// maxRetryAfter keeps one mistaken header from silencing a destination for days.
const maxRetryAfter = time.Hour

// Response is a provider's answer.
type Response struct {
	Status int
	Body   []byte // may quote secrets: report it through Failure only

	header  http.Header
	secrets []string
}

// Header returns the value of one header.
func (r *Response) Header(name string) string { return r.header.Get(name) }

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
