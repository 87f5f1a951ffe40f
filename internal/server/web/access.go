package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// access is who may use a route. The zero value is the strictest.
type access int

const (
	admins  access = iota
	senders        // and admins
	anyone
)

func (a access) tokens(auth config.Auth) []strictyaml.Secret {
	if a == senders {
		return []strictyaml.Secret{auth.IngestToken, auth.AdminToken}
	}
	return []strictyaml.Secret{auth.AdminToken}
}

// admit returns nil if the request may go on to its route.
func (s *server) admit(r *http.Request, who access) *refusal {
	// A browser sends a remembered password on behalf of any site.
	if s.origins.Check(r) != nil {
		return &refusal{http.StatusForbidden, "a browser may not write from another site"}
	}
	auth := s.Engine.Rules.Config().Auth
	switch {
	case who == anyone || auth.Open:
		return nil
	case auth.IsSet():
		return s.admitByToken(r, who, auth)
	case who == senders || s.Authenticated != nil && s.Authenticated(r):
		return nil
	}
	return s.admitLocal(r)
}

const accessRemedy = "set auth.admin_token_file and auth.ingest_token_file in alertgate's config, or let everyone in with auth: {open: true}"

// admitLocal checks the host as well as the client, because another site can point
// its name at 127.0.0.1 and so use a browser on this machine.
func (s *server) admitLocal(r *http.Request) *refusal {
	if client, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !client.Addr().IsLoopback() {
		return &refusal{http.StatusForbidden, "without auth, only clients on loopback are served; " + accessRemedy}
	}
	if !s.isOwnHost(hostName(&url.URL{Host: r.Host})) {
		return &refusal{http.StatusForbidden, "without auth, only localhost, an IP address and the host of --web.external-url are served; use one of those, " + accessRemedy}
	}
	return nil
}

func (s *server) isOwnHost(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	external, err := url.Parse(s.ExternalURL)
	return err == nil && name != "" && name == hostName(external)
}

// hostName is the same for each way to write a host.
func hostName(u *url.URL) string {
	name := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	if ascii, err := idna.ToASCII(name); err == nil {
		return ascii
	}
	return name
}

func (s *server) admitByToken(r *http.Request, who access, auth config.Auth) *refusal {
	presented, unreadable := presentedToken(r), false
	for _, secret := range who.tokens(auth) {
		if !secret.IsSet() {
			continue
		}
		if token, err := secret.Read(); err != nil {
			unreadable = true
			s.Logger.Error("A token cannot be read, and opens nothing", "err", err)
		} else if sameToken(presented, token) {
			return nil
		}
	}
	switch {
	case unreadable: // the token may be right, and Alertmanager would not retry a 401
		return &refusal{http.StatusServiceUnavailable, "a token file cannot be read; see alertgate's log"}
	case who == senders:
		return &refusal{http.StatusUnauthorized, "send the ingest or the admin token, as a Bearer token or a Basic password"}
	}
	return &refusal{http.StatusUnauthorized, "send the admin token, as a Bearer token or a Basic password"}
}

func presentedToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return strings.TrimSpace(password)
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameToken compares hashes, so that its time gives away not even the length.
func sameToken(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
