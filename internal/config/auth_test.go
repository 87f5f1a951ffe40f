package config_test

import (
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
)

func TestAuthIsReadOrRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]struct {
		open    bool
		mistake string
	}{
		"":                    {},
		"auth: {open: true}":  {open: true},
		"auth: {open: false}": {},
		"auth: {open: false, admin_token: 0123456789abcdef}":                           {},
		"auth: {open: true, admin_token: a}":                                           {mistake: "auth.open: lets everyone in, but a token is set too"},
		"auth: {open: true, ingest_token_file: absent}":                                {mistake: "keep one of the two"},
		"auth: {open: maybe}":                                                          {mistake: "true or false"},
		"auth: {read_token: 0123456789abcdef}":                                         {},
		"auth: {read_token: a, admin_token: a}":                                        {mistake: "readers could close"},
		"auth: {read_token: a, open: true}":                                            {mistake: "a token is set too"},
		"auth: {proxy: {user_header: x-user, trusted_networks: [10.0.0.0/8, '::1']}}":  {},
		"auth: {proxy: {user_header: X-User, trusted_networks: 10.0.0.1}, open: true}": {mistake: "a proxy is set too"},
		"auth: {proxy: {user_header: X-User}}":                                         {mistake: "needs trusted_networks"},
		"auth: {proxy: {user_header: X-User, trusted_networks: []}}":                   {mistake: "needs trusted_networks"},
		"auth: {proxy: {user_header: X-User, trusted_networks: [proxy.example]}}":      {mistake: "a network such as"},
		"auth: {proxy: {trusted_networks: 10.0.0.1}}":                                  {mistake: "needs user_header"},
		"auth: {proxy: {user_header: 'X-User:', trusted_networks: 10.0.0.1}}":          {mistake: "the person's name"},
		"auth: {proxy: {user_header: cookie, trusted_networks: 10.0.0.1}}":             {mistake: "the person's name"},
		"auth: {open: }": {mistake: "has no token"},
	} {
		switch cfg, err := config.Parse([]byte(text), "c.yml", t.TempDir()); {
		case want.mistake != "":
			if err == nil || !strings.Contains(err.Error(), want.mistake) {
				t.Errorf("%s: got %v, want %s", text, err, want.mistake)
			}
		case err != nil:
			t.Errorf("%s: %v", text, err)
		case cfg.Auth.Open != want.open || len(cfg.Warnings) > 0:
			t.Errorf("%s: open is %t, with warnings %q", text, cfg.Auth.Open, cfg.Warnings)
		}
	}
}
