package provider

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

	"github.com/prometheus/common/version"
)

const (
	maxResponseBytes = 256 << 10
	maxRedirects     = 5
)

// Client posts JSON, and turns what goes wrong into a *Failure with no secret in it.
type Client struct {
	http http.Client
}

// NewClient returns a Client that sends through base. Of the redirects that
// base follows it takes only 307 and 308: the others would drop the body, and
// the answer to a GET would pass for a delivery.
func NewClient(base *http.Client) *Client {
	c := &Client{http: *base}
	c.http.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.Method != http.MethodPost || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Referer") // the first URL may be a credential
		if base.CheckRedirect != nil {
			return base.CheckRedirect(next, via)
		}
		return nil
	}
	return c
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
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return nil, &Failure{Reason: Credential, Detail: "the URL is not an absolute http or https URL"}
	}
	maps.Copy(req.Header, r.Header)
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("User-Agent", strings.TrimSuffix("alertgate/"+version.Version, "/"))
	secrets := append([]string{r.Secret}, secretsIn(req.URL)...)

	resp, err := c.http.Do(req)
	if err != nil {
		// Do wraps the cause in a *url.Error, which quotes the URL.
		return nil, transportFailure(ctx, errors.Unwrap(err), secrets)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes))
	if err != nil {
		return nil, transportFailure(ctx, err, secrets)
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
