package config

import (
	"github.com/alertgate/alertgate/internal/strictyaml"
)

const minTokenBytes = 16

// Auth holds the tokens that open the HTTP interface. With neither, all is open.
type Auth struct {
	IngestToken, AdminToken strictyaml.Secret
}

// IsSet reports whether requests need a token.
func (a Auth) IsSet() bool { return a.IngestToken.IsSet() || a.AdminToken.IsSet() }

func readAuth(v strictyaml.Value) Auth {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	var auth Auth
	clean := v.Cleanly(func() { auth = Auth{b.Secret("ingest_token", nil), b.Secret("admin_token", nil)} })
	ingest, _ := auth.IngestToken.Read() // an unreadable file has had its warning
	admin, _ := auth.AdminToken.Read()
	switch {
	case !clean || !v.Written():
	case !auth.IsSet():
		v.Errorf("has no token, which would leave everything open; add ingest_token_file and admin_token_file, or remove it")
	case !auth.AdminToken.IsSet():
		v.Warnf("with no admin_token, nobody can use the API or the web page; add one if you want them")
	case ingest != "" && ingest == admin:
		v.Warnf("both tokens are the same, so whoever can send alerts can also close incidents; make them differ")
	case ingest != "" && len(ingest) < minTokenBytes, admin != "" && len(admin) < minTokenBytes:
		v.Warnf("a token of under %d characters is easy to guess; use a longer one", minTokenBytes)
	}
	return auth
}
