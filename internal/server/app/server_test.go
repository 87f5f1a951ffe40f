package app

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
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
		{ip: "::", auth: config.Auth{Open: true}, says: "auth.open"},
		{ip: "::1", auth: config.Auth{Open: true}},
		{ip: "::", auth: config.Auth{ReadToken: strictyaml.NewSecret("r")}, says: "no ingest token"},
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

func TestAnEndlessWebConfigFailsTheStart(t *testing.T) {
	if _, err := New(Options{WebConfigFile: "/dev/zero"}); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestTheWebConfigAuthenticatesAsItIsNow(t *testing.T) {
	const required = "tls_server_config: {client_auth_type: RequireAndVerifyClientCert}"
	verified := &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{}}}}
	a := &App{Options: Options{WebConfigFile: filepath.Join(t.TempDir(), "web.yml")}}
	for _, c := range []struct {
		text string
		tls  *tls.ConnectionState
		want bool
	}{
		{"basic_auth_users: {a: hash}", nil, true},
		{"basic_auth_users: {}", nil, false},
		{"basic_auth_users: {a: hash", nil, false},
		{required, verified, true},
		{required, &tls.ConnectionState{}, false}, // a connection from before the edit
		{required, nil, false},
		{"tls_server_config: {client_auth_type: VerifyClientCertIfGiven}", verified, false},
		{"tls_server_config: {client_auth_type: RequireAnyClientCert}", &tls.ConnectionState{}, false},
	} {
		if err := os.WriteFile(a.WebConfigFile, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := a.authenticated(&http.Request{TLS: c.tls}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
