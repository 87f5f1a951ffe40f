package app

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/web"
)

func (a *App) newServer() *http.Server {
	opts := web.Options{Engine: a.engine, Registry: a.registry, Logger: a.Logger, Ready: func() bool { return !a.stopping.Load() }}
	opts.ExternalURL, opts.RoutePrefix = a.ExternalURL, a.RoutePrefix
	if a.EnableLifecycle {
		opts.Reload = a.Reload
	}
	if a.recorder != nil {
		opts.Record = a.recorder.Record
	}
	return &http.Server{
		Handler:           web.New(opts),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       6 * time.Minute, // above Alertmanager's own, so that it hangs up first
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(a.Logger.Handler(), slog.LevelWarn),
	}
}

func (a *App) serve(server *http.Server) error {
	if a.WebConfigFile == "" {
		return server.Serve(a.listener)
	}
	return toolkit.Serve(a.listener, server, &toolkit.FlagConfig{WebConfigFile: &a.WebConfigFile}, a.Logger)
}

// webGuard is how a --web.config.file keeps strangers out.
type webGuard struct {
	Users map[string]string `yaml:"basic_auth_users"`
	TLS   struct {
		ClientAuth string `yaml:"client_auth_type"`
	} `yaml:"tls_server_config"`
}

func readWebGuard(file string) (guard webGuard, err error) {
	if file == "" {
		return guard, nil
	}
	if err := toolkit.Validate(file); err != nil {
		return guard, fmt.Errorf("--web.config.file: %w", err)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return guard, err
	}
	return guard, yaml.Unmarshal(text, &guard)
}

// warning says what is wrong with who can get in, if anything is.
func (g webGuard) warning(auth config.Auth, address net.Addr) string {
	tcp, _ := address.(*net.TCPAddr)
	switch {
	case auth.IsSet() && len(g.Users) > 0:
		return "auth and basic_auth_users both need the Authorization header, so only a user whose password is a token gets in; keep one of the two"
	case auth.IsSet(), len(g.Users) > 0, g.TLS.ClientAuth == "RequireAndVerifyClientCert", tcp != nil && tcp.IP.IsLoopback():
		return ""
	}
	return "listening beyond loopback with no auth: whoever can connect can page people, resolve alerts and read them; set auth in the configuration"
}

func (a *App) warnOfAccess(auth config.Auth) {
	if warning := a.guard.warning(auth, a.Addr()); warning != "" {
		a.Logger.Warn("Risky configuration", "warning", warning, "address", a.Addr().String())
	}
}
