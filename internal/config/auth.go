package config

const minTokenBytes = 16

// Auth holds the tokens that open the HTTP interface. With neither, all is open.
type Auth struct {
	IngestToken, AdminToken Secret
}

// IsSet reports whether requests need a token.
func (a Auth) IsSet() bool { return a.IngestToken.IsSet() || a.AdminToken.IsSet() }

func readAuth(v value) Auth {
	b := v.block()
	defer b.refuseUnknown()
	var auth Auth
	clean := v.cleanly(func() { auth = Auth{b.secret("ingest_token", nil), b.secret("admin_token", nil)} })
	ingest, _ := auth.IngestToken.Read() // an unreadable file has had its warning
	admin, _ := auth.AdminToken.Read()
	switch {
	case !clean || !v.written():
	case !auth.IsSet():
		v.errorf("has no token, which would leave everything open; add ingest_token_file and admin_token_file, or remove it")
	case !auth.AdminToken.IsSet():
		v.warnf("with no admin_token, nobody can use the API or the web page; add one if you want them")
	case ingest != "" && ingest == admin:
		v.warnf("both tokens are the same, so whoever can send alerts can also close incidents; make them differ")
	case ingest != "" && len(ingest) < minTokenBytes, admin != "" && len(admin) < minTokenBytes:
		v.warnf("a token of under %d characters is easy to guess; use a longer one", minTokenBytes)
	}
	return auth
}
