package config_test

import (
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
)

func TestAuthIsOpenOnlyWithoutAToken(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]struct {
		open    bool
		mistake string
	}{
		"":                    {},
		"auth: {open: true}":  {open: true},
		"auth: {open: false}": {},
		"auth: {open: false, admin_token: 0123456789abcdef}": {},
		"auth: {open: true, admin_token: a}":                 {mistake: "auth.open: lets everyone in, but a token is set too"},
		"auth: {open: true, ingest_token_file: absent}":      {mistake: "keep one of the two"},
		"auth: {open: maybe}":                                {mistake: "true or false"},
		"auth: {open: }":                                     {mistake: "has no token"},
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
