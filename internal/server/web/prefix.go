package web

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// alsoUnder serves every route both with the prefix and without. A proxy may
// then strip it or not, and setting one cannot cut off a webhook or a probe.
func alsoUnder(prefix string, mux *http.ServeMux) http.Handler {
	if prefix = path.Join("/", prefix); prefix == "/" {
		return mux
	}
	stripped := http.StripPrefix(prefix, mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		switch bare := pattern != ""; {
		case !bare && r.URL.Path == prefix:
			top := url.URL{Path: prefix + "/", RawQuery: r.URL.RawQuery}
			http.Redirect(w, r, top.String(), http.StatusFound)
		case !bare && strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// dropSlash redirects to the path without its trailing slash. The address is
// relative, because a proxy may have stripped a prefix.
func dropSlash(w http.ResponseWriter, r *http.Request) {
	target := "../" + path.Base(r.URL.EscapedPath())
	if r.URL.RawQuery != "" {
		target += "?" + r.URL.RawQuery
	}
	w.Header().Set("Location", target)
	w.WriteHeader(http.StatusTemporaryRedirect)
}
