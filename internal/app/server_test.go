package app

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/strictyaml"
)

func TestOpenAccessBeyondLoopbackIsWarnedOf(t *testing.T) {
	tokens, users := config.Auth{AdminToken: strictyaml.NewSecret("a")}, webGuard{Users: map[string]string{"a": "hash"}}
	for _, c := range []struct {
		ip    string
		auth  config.Auth
		guard webGuard
		says  string
	}{
		{ip: "127.0.0.1"},
		{ip: "::1"},
		{ip: "::", says: "no auth"},
		{ip: "192.0.2.1", says: "no auth"},
		{ip: "::", auth: tokens},
		{ip: "::", guard: users},
		{ip: "::1", auth: tokens, guard: users, says: "keep one"},
	} {
		got := c.guard.warning(c.auth, &net.TCPAddr{IP: net.ParseIP(c.ip)})
		if !strings.Contains(got, c.says) || (got == "") != (c.says == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestABadWebConfigFailsTheStart(t *testing.T) {
	for _, text := range []string{"tls_server_config: {cert_file: absent, key_file: absent}", "basic_auth_users: {a: plain}", "typo: 1"} {
		file := filepath.Join(t.TempDir(), "web.yml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := New(Options{WebConfigFile: file}); err == nil || !strings.Contains(err.Error(), "--web.config.file") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
