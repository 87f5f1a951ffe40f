package web

import (
	"net/http"

	"github.com/alertgate/alertgate/internal/incident"
)

func (s *server) closeIncident(w http.ResponseWriter, r *http.Request) {
	if _, ok := s.applyByHand(w, r, incident.Action{Verb: incident.Close}); ok {
		s.Logger.Info("Closed an incident by hand", "fingerprint", r.PathValue("fingerprint"), "from", r.RemoteAddr)
		s.getIncident(w, r)
	}
}

func (s *server) resendIncident(w http.ResponseWriter, r *http.Request) {
	switch outcome, ok := s.applyByHand(w, r, incident.Action{Verb: incident.Resend}); {
	case !ok:
	case outcome.Result == incident.NothingToDo:
		replyError(w, http.StatusConflict, "this incident is recovering or closed, and no closing of it is left to retry, so there is nothing to send")
	default:
		s.Logger.Info("Resent an incident by hand", "fingerprint", r.PathValue("fingerprint"), "from", r.RemoteAddr)
		s.getIncident(w, r)
	}
}

// applyByHand reports false once it has answered with an error.
func (s *server) applyByHand(w http.ResponseWriter, r *http.Request, event incident.Event) (incident.Outcome, bool) {
	inc := s.findIncident(w, r)
	if inc == nil {
		return incident.Outcome{}, false
	}
	outcome, err := s.Engine.Gate.Act(r.Context(), inc.Fingerprint, event)
	if err != nil {
		replyUnavailable(w, err)
	}
	return outcome, err == nil
}
