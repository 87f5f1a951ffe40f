package web

import "net/http"

const alertmanagerBelongsBetween = "alertgate is not an Alertmanager: point Prometheus at Alertmanager, " +
	"and give Alertmanager a webhook receiver with alertgate's /webhook as its url"

// misdirected answers a sender that takes alertgate for Alertmanager. It is logged
// too, since Prometheus shows nothing of a reply but its status.
func (s *server) misdirected(w http.ResponseWriter, r *http.Request) {
	s.warnedOfMisdirection.Do(func() {
		s.Logger.Warn("Refusing alerts that were posted to Alertmanager's API", "path", r.URL.Path, "from", r.RemoteAddr, "advice", alertmanagerBelongsBetween)
	})
	replyError(w, http.StatusNotFound, alertmanagerBelongsBetween)
}
