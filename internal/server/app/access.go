package app

import (
	"net"
	"net/http"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// webGuard is how a --web.config.file keeps strangers out.
type webGuard struct {
	Users map[string]string `yaml:"basic_auth_users"`
	TLS   struct {
		ClientAuth string `yaml:"client_auth_type"`
	} `yaml:"tls_server_config"`
}

func (g webGuard) requiresCertificate() bool { return g.TLS.ClientAuth == "RequireAndVerifyClientCert" }

func readWebGuard(file string) (guard webGuard, err error) {
	if file == "" {
		return guard, nil
	}
	text, err := strictyaml.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(text, &guard)
	}
	return guard, err
}

func checkWebConfig(file string) error {
	// First, because the toolkit reads a file of any size.
	if _, err := readWebGuard(file); err != nil {
		return err
	}
	return toolkit.Validate(file)
}

// authenticated reads the file for each request, as the toolkit does, so that
// removing the last user does not let everyone in.
func (a *App) authenticated(r *http.Request) bool {
	guard, err := readWebGuard(a.WebConfigFile)
	verified := r.TLS != nil && len(r.TLS.VerifiedChains) > 0
	return err == nil && (len(guard.Users) > 0 || guard.requiresCertificate() && verified)
}

// warning says what is wrong with who can get in, if anything is.
func (g webGuard) warning(auth config.Auth, address net.Addr) string {
	tcp, _ := address.(*net.TCPAddr)
	switch {
	case auth.HasToken() && len(g.Users) > 0:
		return "auth and basic_auth_users both need the Authorization header, so only a user whose password is a token gets in; keep one of the two"
	case auth.GuardsIntake(), len(g.Users) > 0, g.requiresCertificate(), tcp != nil && tcp.IP.IsLoopback():
		return ""
	case auth.IsSet():
		return "listening beyond loopback with no ingest token: whoever can connect can send and resolve alerts; set auth.ingest_token_file"
	case auth.Open:
		return "listening beyond loopback with auth.open: whoever can connect can page people, and read, snooze and close incidents; set tokens under auth instead"
	}
	return "listening beyond loopback with no auth: whoever can connect can send and resolve alerts, and only clients on loopback get the page and the API; set tokens under auth"
}

func (a *App) warnOfAccess(auth config.Auth) {
	guard, _ := readWebGuard(a.WebConfigFile) // the toolkit logs a file that has gone bad
	if warning := guard.warning(auth, a.Addr()); warning != "" {
		a.Logger.Warn("Risky configuration", "warning", warning, "address", a.Addr().String())
	}
}
