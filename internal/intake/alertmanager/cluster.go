package alertmanager

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/members"
)

// Plan is what to poll under one configuration.
type Plan struct {
	entries       []config.Alertmanager
	severityLabel model.LabelName
	clusters      []cluster
}

// cluster is one entry of alertmanagers.
type cluster struct {
	config.Alertmanager
	source members.Source
	peers  []peer
}

// NewPlan reads the entries' certificates. It sends nothing.
func NewPlan(cfg *config.Config) (*Plan, error) {
	plan := &Plan{entries: cfg.Alertmanagers, severityLabel: cfg.Router.SeverityLabel()}
	for i, entry := range cfg.Alertmanagers {
		// Polls are far apart, and a kept connection could have died meanwhile.
		client, err := commoncfg.NewClientFromConfig(entry.HTTP, "alertmanager", commoncfg.WithKeepAlivesDisabled())
		if err != nil {
			return nil, fmt.Errorf("alertmanagers[%d].http_config: %w", i, err)
		}
		c := cluster{Alertmanager: entry}
		if c.source, err = sourceOf(cfg.Alertmanagers, i); err != nil {
			return nil, fmt.Errorf("alertmanagers[%d].http_config: %w", i, err)
		}
		var suffix string // so that one tenant's answers hide no other's failures
		if len(neighbours(cfg.Alertmanagers, i)) > 0 {
			suffix = fmt.Sprintf("#%d", i)
		}
		for _, text := range entry.URLs {
			u, err := url.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("alertmanagers[%d].urls: %w", i, withoutURL(err))
			}
			c.peers = append(c.peers, peer{u, client, u.Scheme + "://" + u.Host + u.EscapedPath() + suffix})
		}
		plan.clusters = append(plan.clusters, c)
	}
	return plan, nil
}

const (
	tenantHeader = "X-Scope-Orgid" // in canonical form

	// secretRounds makes it slow to test a guessed secret against a stored source.
	secretRounds = 100_000
)

var errAlike = errors.New("another entry has the same URL, tenant and credentials; keep one of the two")

// distinctions tell apart entries that share a URL. The most lasting comes first.
var distinctions = []struct {
	describe func(*commoncfg.HTTPClientConfig) string
	rounds   int
}{
	{tenantOf, 1},
	{func(c *commoncfg.HTTPClientConfig) string { return c.String() }, secretRounds}, // it masks secrets, but a header's value can be one
	{func(c *commoncfg.HTTPClientConfig) string { return c.String() + credentialsOf(c) }, secretRounds},
}

// sourceOf names entries[i] in stored alerts. The name never depends on the
// entry's position, since one that took another's name would end its alerts.
// It is odd, so that zero means none.
func sourceOf(entries []config.Alertmanager, i int) (members.Source, error) {
	urls := strings.Join(slices.Sorted(slices.Values(entries[i].URLs)), " ")
	others := neighbours(entries, i)
	if len(others) == 0 {
		return members.Source(xxhash.Sum64String(urls)) | 1, nil
	}
	for _, d := range distinctions {
		own := d.describe(&entries[i].HTTP)
		if slices.ContainsFunc(others, func(other *config.Alertmanager) bool { return d.describe(&other.HTTP) == own }) {
			continue
		}
		sum, err := pbkdf2.Key(sha256.New, own, []byte("alertmanagers: "+urls), d.rounds, sha256.Size)
		if err != nil {
			return 0, err
		}
		return members.Source(binary.BigEndian.Uint32(sum)) | 1, nil
	}
	return 0, errAlike
}

// neighbours returns the other entries that share a URL with entries[i].
func neighbours(entries []config.Alertmanager, i int) []*config.Alertmanager {
	var others []*config.Alertmanager
	for j := range entries {
		if j != i && slices.ContainsFunc(entries[j].URLs, func(u string) bool { return slices.Contains(entries[i].URLs, u) }) {
			others = append(others, &entries[j])
		}
	}
	return others
}

func tenantOf(c *commoncfg.HTTPClientConfig) string {
	var tenants []string
	for name, header := range headersOf(c) {
		if http.CanonicalHeaderKey(name) == tenantHeader {
			tenants = append(tenants, header.Values...)
		}
	}
	slices.Sort(tenants)
	var user, client string
	if c.BasicAuth != nil {
		user = c.BasicAuth.Username
	}
	if c.OAuth2 != nil {
		client = c.OAuth2.ClientID
	}
	return fmt.Sprintf("%q %q %q", tenants, user, client)
}

// credentialsOf returns, in the clear, the secrets that can choose a tenant.
func credentialsOf(c *commoncfg.HTTPClientConfig) string {
	secrets := map[string][]commoncfg.Secret{"bearer token": {c.BearerToken}} // fmt sorts the keys
	if c.BasicAuth != nil {
		secrets["basic auth"] = []commoncfg.Secret{c.BasicAuth.Password}
	}
	if c.Authorization != nil {
		secrets["authorization"] = []commoncfg.Secret{c.Authorization.Credentials}
	}
	if c.OAuth2 != nil {
		secrets["oauth2"] = []commoncfg.Secret{c.OAuth2.ClientSecret}
	}
	for name, header := range headersOf(c) {
		secrets["header "+name] = header.Secrets
	}
	return fmt.Sprintf("%#v", secrets)
}

func headersOf(c *commoncfg.HTTPClientConfig) map[string]commoncfg.Header {
	if c.HTTPHeaders == nil {
		return nil
	}
	return c.HTTPHeaders.Headers
}
