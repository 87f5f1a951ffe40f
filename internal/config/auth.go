package config

import (
	"net/http"
	"net/netip"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

const minTokenBytes = 16

// Auth says who may use the HTTP interface. With no token and no proxy, anyone
// may send alerts, and only clients on loopback may do more.
type Auth struct {
	IngestToken, ReadToken, AdminToken strictyaml.Secret
	Proxy                              AuthProxy
	// Open lets anyone do everything. It is never set beside a token or a proxy.
	Open bool
}

// AuthProxy is a proxy that signs people in, and names them in a header.
type AuthProxy struct {
	UserHeader      string
	TrustedNetworks []netip.Prefix
}

// IsSet reports whether there is such a proxy.
func (p AuthProxy) IsSet() bool { return p.UserHeader != "" }

// Trusts reports whether a connection from client may name a person.
func (p AuthProxy) Trusts(client netip.Addr) bool {
	client = client.Unmap().WithZone("")
	return slices.ContainsFunc(p.TrustedNetworks, func(network netip.Prefix) bool { return network.Contains(client) })
}

// IsSet reports whether the page and the API need a token or the proxy.
func (a Auth) IsSet() bool { return a.HasToken() || a.Proxy.IsSet() }

// HasToken reports whether any token is set.
func (a Auth) HasToken() bool { return a.GuardsIntake() || a.ReadToken.IsSet() }

// GuardsIntake reports whether sending alerts needs a token. It does only if some
// token can send them, so that letting people in stops no page.
func (a Auth) GuardsIntake() bool { return a.IngestToken.IsSet() || a.AdminToken.IsSet() }

func readAuth(v strictyaml.Value) Auth {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	var auth Auth
	open := b.Get("open")
	clean := v.Cleanly(func() {
		auth = Auth{
			IngestToken: b.Secret("ingest_token", nil), ReadToken: b.Secret("read_token", nil), AdminToken: b.Secret("admin_token", nil),
			Proxy: readAuthProxy(b.Get("proxy")), Open: open.Boolean(),
		}
	})
	ingest, _ := auth.IngestToken.Read() // an unreadable file has had its warning
	read, _ := auth.ReadToken.Read()
	admin, _ := auth.AdminToken.Read()
	switch {
	case !clean || !v.Written():
	case auth.Open && auth.HasToken():
		open.Errorf("lets everyone in, but a token is set too; keep one of the two")
	case auth.Open && auth.Proxy.IsSet():
		open.Errorf("lets everyone in, but a proxy is set too; keep one of the two")
	case !auth.IsSet():
		if !open.Present() {
			v.Errorf("has no token, which would let anyone send alerts; add ingest_token_file and admin_token_file, or remove it")
		}
	case read != "" && (read == ingest || read == admin):
		v.Errorf("the read token is the same as another token, so readers could close incidents; make them differ")
	case !auth.AdminToken.IsSet() && !auth.ReadToken.IsSet() && !auth.Proxy.IsSet():
		v.Warnf("with no admin_token, nobody can use the API or the web page; add one if you want them")
	case ingest != "" && ingest == admin:
		v.Warnf("both tokens are the same, so whoever can send alerts can also close incidents; make them differ")
	case slices.ContainsFunc([]string{ingest, read, admin}, func(token string) bool { return token != "" && len(token) < minTokenBytes }):
		v.Warnf("a token of under %d characters is easy to guess; use a longer one", minTokenBytes)
	}
	return auth
}

func readAuthProxy(v strictyaml.Value) (proxy AuthProxy) {
	b := v.Block()
	defer b.RefuseUnknown()
	header, networks := b.Get("user_header"), b.Get("trusted_networks")
	proxy.UserHeader = strictyaml.Convert(header, "", "the header that has the person's name, such as X-Forwarded-Email", parseUserHeader)
	for _, item := range networks.Items() {
		network := strictyaml.Convert(item, netip.Prefix{}, "a network such as 10.0.0.0/24, or an IP address", parseNetwork)
		if network.Bits() == 0 {
			item.Warnf("lets whoever can connect act under any name; list only the proxy's addresses")
		}
		proxy.TrustedNetworks = append(proxy.TrustedNetworks, network)
	}
	if v.Written() && !header.Present() {
		v.Errorf("needs user_header, the header in which the proxy names a person")
	}
	if v.Written() && len(proxy.TrustedNetworks) == 0 {
		v.Errorf("needs trusted_networks, the addresses that the proxy connects from, since anyone can send a header")
	}
	return proxy
}

// parseUserHeader refuses the headers that carry secrets, since a name is stored and shown.
func parseUserHeader(text string) (string, bool) {
	name := http.CanonicalHeaderKey(text)
	return name, httpguts.ValidHeaderFieldName(name) && !slices.Contains([]string{"Authorization", "Proxy-Authorization", "Cookie"}, name)
}

func parseNetwork(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network, err == nil && !network.Addr().Is4In6() // clients are compared unmapped
}
