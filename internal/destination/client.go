package destination

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/version"
)

const maxResponseBytes = 256 << 10

// Client posts JSON, and turns what goes wrong into a *Failure with no secret in it.
type Client struct {
	name    string
	config  commoncfg.HTTPClientConfig
	timeout time.Duration

	mu   sync.Mutex
	pool *pool // nil once retired, until the next request
}

// NewClient returns a Client that gives each request timeout, or no limit if that is 0.
func NewClient(name string, config commoncfg.HTTPClientConfig, timeout time.Duration) (*Client, error) {
	p, err := newPool(name, config)
	if err != nil {
		return nil, err
	}
	return &Client{name: name, config: config, timeout: timeout, pool: p}, nil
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

// Request is one POST.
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
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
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
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes))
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
