package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

//go:embed ui
var ui embed.FS

var shell = template.Must(template.ParseFS(ui, "ui/index.html"))

// With Trusted Types required, a script that hands text to the HTML parser throws.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// shellData tells the page who is looking, so that it offers only what will work.
type shellData struct {
	View, Root, User          string
	MayRespond, MayAdminister bool
	// Nameless says that signing in has given no name to record actions under.
	Nameless bool
}

// servePage serves the shell that a view fills in. Its addresses are relative,
// so it works under any prefix. root leads from the view's path to the top.
func (s *server) servePage(view, root string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		setPageHeaders(w)
		begin(w, http.StatusOK, "text/html; charset=utf-8")
		_ = shell.Execute(w, shellData{
			View: view, Root: root, User: proxyUser(r, s.Engine.Rules.Config().Auth.Proxy),
			MayRespond: s.admit(r, respond) == nil, MayAdminister: s.admit(r, administer) == nil,
			Nameless: s.actor(r, incident.Action{Via: notification.ViaWeb}) == "",
		})
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "ui/" + r.PathValue("file")
	content, err := ui.ReadFile(name)
	if err != nil || strings.HasSuffix(name, ".html") {
		http.NotFound(w, r)
		return
	}
	setPageHeaders(w)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeFileFS(w, r, ui, name)
}

func setPageHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache") // an upgrade shows at once
}
