package web

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// A right is what a route asks of its caller. The zero value is the strictest.
type right int

const (
	administer right = iota
	respond
	read
	send
	public // everyone has it
)

// A role is a way to prove rights. A caller has the rights of every role that it proves.
type role struct {
	rights []right
	// token is nil for the role that the proxy's header proves.
	token func(config.Auth) strictyaml.Secret
	// limit tells those who have the role why they are refused. Without one they are asked for another token.
	limit string
}

var roles = []role{
	{[]right{send}, func(a config.Auth) strictyaml.Secret { return a.IngestToken }, ""},
	{[]right{read, respond}, nil, "signing in through the proxy does not allow this"},
	{[]right{read}, func(a config.Auth) strictyaml.Secret { return a.ReadToken }, "the read token changes nothing"},
	{[]right{send, read, respond, administer}, func(a config.Auth) strictyaml.Secret { return a.AdminToken }, ""},
}

// remedy tells a caller how to get the right.
func (need right) remedy(auth config.Auth) string {
	tokens := "the admin token"
	switch {
	case need == send:
		tokens = "the ingest or the admin token"
	case need == read && auth.ReadToken.IsSet():
		tokens = "the read or the admin token"
	}
	remedy := "send " + tokens + ", as a Bearer token or a Basic password"
	if auth.Proxy.IsSet() && (need == read || need == respond) {
		remedy += ", or sign in through a proxy in auth.proxy.trusted_networks"
	}
	return remedy
}

// admit returns nil if the request may go on to its route.
func (s *server) admit(r *http.Request, need right) *refusal {
	// A browser sends a remembered password, or the proxy's cookie, on behalf of any site.
	if s.origins.Check(r) != nil {
		return &refusal{http.StatusForbidden, "a browser may not write from another site"}
	}
	auth := s.Engine.Rules.Config().Auth
	switch {
	case need == public || auth.Open || need == send && !auth.GuardsIntake():
		return nil
	case auth.IsSet():
		return s.admitByRole(r, need, auth)
	case s.Authenticated != nil && s.Authenticated(r):
		return nil
	}
	return s.admitLocal(r)
}

// trustOwnOrigin lets the page write through a proxy that rewrites Host. Over plain
// HTTP a browser sends only Origin, which is otherwise compared with Host.
func (s *server) trustOwnOrigin() {
	if external, err := url.Parse(s.ExternalURL); err == nil {
		_ = s.origins.AddTrustedOrigin(strings.ToLower(external.Scheme + "://" + external.Host)) // fails if there is no such URL
	}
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

func (s *server) admitByRole(r *http.Request, need right, auth config.Auth) *refusal {
	unreadable := false
	for _, role := range roles {
		if !slices.Contains(role.rights, need) {
			continue
		}
		if proved, err := role.provedBy(r, auth); err != nil {
			unreadable = true
			s.Logger.Error("A token cannot be read, and opens nothing", "err", err)
		} else if proved {
			return nil
		}
	}
	if unreadable { // the token may be right, and Alertmanager would not retry a 401
		return &refusal{http.StatusServiceUnavailable, "a token file cannot be read; see alertgate's log"}
	}
	for _, role := range roles {
		if proved, _ := role.provedBy(r, auth); proved && role.limit != "" {
			return &refusal{http.StatusForbidden, role.limit + "; " + need.remedy(auth)}
		}
	}
	return &refusal{http.StatusUnauthorized, need.remedy(auth)}
}

func (role role) provedBy(r *http.Request, auth config.Auth) (bool, error) {
	if role.token == nil {
		return proxyUser(r, auth.Proxy) != "", nil
	}
	secret := role.token(auth)
	if !secret.IsSet() {
		return false, nil
	}
	token, err := secret.Read()
	return err == nil && sameToken(presentedToken(r), token), err
}

// proxyUser is the person whom a trusted proxy names, if any. Of two names, one may
// be the client's own, so neither counts.
func proxyUser(r *http.Request, proxy config.AuthProxy) string {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	names := r.Header.Values(proxy.UserHeader)
	if err != nil || !proxy.Trusts(client.Addr()) || len(names) != 1 {
		return ""
	}
	return strings.TrimSpace(names[0])
}

// actor is the name under which an action is recorded.
func (s *server) actor(r *http.Request, action incident.Action) string {
	name := cmp.Or(proxyUser(r, s.Engine.Rules.Config().Auth.Proxy), action.By)
	// A browser signs in with any user name and the token, which some give twice.
	if user, token, _ := r.BasicAuth(); action.Via == notification.ViaWeb && token != "" && !strings.Contains(user, strings.TrimSpace(token)) {
		return cmp.Or(name, user)
	}
	return name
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
