package config

import (
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

const minTokenBytes = 16

// Auth says who may use the HTTP interface. With no token, anyone may send
// alerts, and only clients on loopback may do more.
type Auth struct {
	IngestToken, AdminToken strictyaml.Secret
	// Open lets anyone do everything. It is never set beside a token.
	Open bool
}

// IsSet reports whether requests need a token.
func (a Auth) IsSet() bool { return a.IngestToken.IsSet() || a.AdminToken.IsSet() }

func readAuth(v strictyaml.Value) Auth {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	var auth Auth
	open := b.Get("open")
	clean := v.Cleanly(func() {
		auth = Auth{IngestToken: b.Secret("ingest_token", nil), AdminToken: b.Secret("admin_token", nil), Open: open.Boolean()}
	})
	ingest, _ := auth.IngestToken.Read() // an unreadable file has had its warning
	admin, _ := auth.AdminToken.Read()
	switch {
	case !clean || !v.Written():
	case auth.Open && auth.IsSet():
		open.Errorf("lets everyone in, but a token is set too; keep one of the two")
	case !auth.IsSet():
		if !open.Present() {
			v.Errorf("has no token, which would let anyone send alerts; add ingest_token_file and admin_token_file, or remove it")
		}
	case !auth.AdminToken.IsSet():
		v.Warnf("with no admin_token, nobody can use the API or the web page; add one if you want them")
	case ingest != "" && ingest == admin:
		v.Warnf("both tokens are the same, so whoever can send alerts can also close incidents; make them differ")
	case ingest != "" && len(ingest) < minTokenBytes, admin != "" && len(admin) < minTokenBytes:
		v.Warnf("a token of under %d characters is easy to guess; use a longer one", minTokenBytes)
	}
	return auth
}
