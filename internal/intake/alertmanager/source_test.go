package alertmanager

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/members"
)

// planOf has an entry at one URL for each http_config.
func planOf(t *testing.T, httpConfigs ...string) (*Plan, error) {
	t.Helper()
	var yaml strings.Builder
	for _, http := range httpConfigs {
		fmt.Fprintf(&yaml, "- {urls: ['http://b', 'http://a'], http_config: {%s}}\n", http)
	}
	cfg, err := config.Parse([]byte("alertmanagers:\n"+yaml.String()), "test.yml", "/etc/alertgate")
	if err != nil {
		t.Fatal(err)
	}
	return NewPlan(cfg)
}

func sourcesOf(t *testing.T, httpConfigs ...string) []members.Source {
	t.Helper()
	plan, err := planOf(t, httpConfigs...)
	if err != nil {
		t.Fatal(err)
	}
	var sources []members.Source
	for _, c := range plan.clusters {
		sources = append(sources, c.source)
	}
	return sources
}

func TestAnEntryWithItsOwnURLsKeepsTheSourceThatIsStored(t *testing.T) {
	const stored members.Source = 0x4964dcd3
	for _, http := range []string{"", "http_headers: {X-Scope-OrgID: {values: [a]}}"} {
		if got := sourcesOf(t, http)[0]; got != stored {
			t.Errorf("with {%s}: got %#x, want %#x", http, got, stored)
		}
	}
}

func TestEntriesAtOneURLHaveLastingSourcesOfTheirOwn(t *testing.T) {
	alone := sourcesOf(t, "")[0]
	// TENANT differs between the entries, and SECRET is rotated.
	for _, form := range []string{
		"http_headers: {x-scope-orgid: {values: [TENANT]}, X-Key: {values: [SECRET]}}",
		"basic_auth: {username: TENANT, password: SECRET}",
		"oauth2: {client_id: TENANT, client_secret: SECRET, token_url: 'http://127.0.0.1'}",
		"http_headers: {X-Team: {values: [TENANT]}}, authorization: {credentials: SECRET}",
		"authorization: {credentials_file: TENANT}",
		"authorization: {credentials: TENANT}",
		"basic_auth: {username: same, password: TENANT}",
		"http_headers: {X-Scope-OrgID: {secrets: [TENANT]}}",
	} {
		entry := func(tenant, secret string) string {
			return strings.NewReplacer("TENANT", tenant, "SECRET", secret).Replace(form)
		}
		before := sourcesOf(t, entry("a", "old"), entry("b", "old"))
		after := sourcesOf(t, entry("c", "new"), entry("a", "new"))
		if before[0] != after[1] {
			t.Errorf("{%s}: a was %#x, and is %#x", form, before[0], after[1])
		}
		if distinct := (map[members.Source]bool{alone: true, before[0]: true, before[1]: true, after[0]: true}); len(distinct) != 4 {
			t.Errorf("{%s}: sources are shared: %#x alone, %#x, then %#x", form, alone, before, after)
		}
	}
}

func TestEntriesThatCannotBeToldApartAreRefused(t *testing.T) {
	if _, err := planOf(t, "proxy_url: 'http://u:one@127.0.0.1'", "proxy_url: 'http://u:two@127.0.0.1'"); !errors.Is(err, errAlike) {
		t.Errorf("got %v", err)
	}
}
