// Package client calls the API of a running alertgate, for the commands.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/server/report"
)

const timeout = time.Minute

// Client is the address of an alertgate, and the token for it.
type Client struct {
	base  *url.URL
	token string
}

// New takes the values of --url and --token-file, which may be empty.
func New(address, tokenFile string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" {
		return nil, errors.New("--url: want an address such as http://127.0.0.1:9797")
	}
	c := &Client{base: base}
	if tokenFile != "" {
		if c.token, err = strictyaml.NewSecretFile(tokenFile).Read(); err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
	}
	return c, nil
}

// Refusal is an error in alertgate's own words. After any other error, it is
// not known whether the request took effect.
type Refusal struct {
	Status int
	Cause  string
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("alertgate answered %d: %s", r.Status, report.Printable(r.Cause))
	if r.Status == http.StatusUnauthorized {
		text += ". Give a file that holds the token with --token-file"
	}
	return text
}

// Get reads a path below /api/v1.
func Get[Reply any](ctx context.Context, c *Client, path string, query url.Values) (Reply, error) {
	return call[Reply](ctx, c, http.MethodGet, path, query, nil)
}

// Post sends body as JSON to a path below /api/v1.
func Post[Reply, Body any](ctx context.Context, c *Client, path string, query url.Values, body Body) (reply Reply, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return call[Reply](ctx, c, http.MethodPost, path, query, text)
}

func call[Reply any](ctx context.Context, c *Client, method, path string, query url.Values, body []byte) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address := c.base.JoinPath("api/v1", path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, fmt.Errorf("read the answer of %s: %w", address.Host, err)
	}
	if response.StatusCode == http.StatusOK && json.Unmarshal(text, &reply) == nil {
		return reply, nil
	}
	var failure struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(text, &failure) == nil && failure.Error != "" {
		return reply, &Refusal{response.StatusCode, failure.Error}
	}
	return reply, fmt.Errorf("%s answered %d, and not as alertgate's API does; check --url, and whether a proxy wants you to sign in", address.Host, response.StatusCode)
}
