package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

const maxLoggedNameBytes = 200

// actionRequest is the body of a request to act. Its JSON names are promised to API clients.
type actionRequest struct {
	By  scalar               `json:"by"`
	ID  scalar               `json:"id"`
	For scalar               `json:"for"`
	Via notification.Channel `json:"via"`
	// Severity is the level that the person saw.
	Severity scalar `json:"severity"`
}

func parseAction(verb incident.Verb, body []byte) (incident.Action, *refusal) {
	var request actionRequest
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err := json.Unmarshal(body, &request); err != nil && len(body) > 0 {
		return incident.Action{}, &refusal{http.StatusBadRequest, `want no body, or a JSON object such as {"by": "Ada"}: ` + err.Error()}
	}
	action := incident.Action{Verb: verb, By: string(request.By), ID: string(request.ID), Via: notification.ViaAPI}
	if request.Via == notification.ViaWeb {
		action.Via = notification.ViaWeb
	}
	if request.Severity != "" && action.Severity.UnmarshalText([]byte(request.Severity)) != nil {
		return action, &refusal{http.StatusBadRequest, `"severity" is the level that you saw: info, warning, error or critical`}
	}
	switch length, err := model.ParseDuration(string(request.For)); {
	case verb == incident.Snooze && (err != nil || length == 0):
		return action, &refusal{http.StatusBadRequest, `a snooze needs a length above 0s, as in {"for": "1h30m"}`}
	case verb == incident.Snooze:
		action.For = time.Duration(length)
	case verb == incident.Acknowledge && request.For != "":
		return action, &refusal{http.StatusBadRequest, `"for" goes with snooze; an acknowledgement lasts for the route's ack_timeout`}
	}
	return action, nil
}

// act answers with the incident as the action leaves it.
func (s *server) act(verb incident.Verb) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		action, refused := withBody(s, w, r, func(body []byte) (incident.Action, *refusal) { return parseAction(verb, body) })
		if refused != nil {
			refused.reply(w)
			return
		}
		action.By = s.actor(r, action)
		inc := s.findIncident(w, r)
		if inc == nil {
			return
		}
		switch outcome, err := s.Engine.Gate.Act(r.Context(), inc.Fingerprint, action); {
		case err != nil:
			replyUnavailable(w, err)
		case outcome.Result == incident.Worse:
			replyError(w, http.StatusConflict, "this incident has become more severe than "+action.Severity.String()+"; look at it again")
		case outcome.Result == incident.NothingToDo && verb == incident.Resend:
			replyError(w, http.StatusConflict, "this incident is recovering or closed, and no closing of it is left to retry, so there is nothing to send")
		case outcome.Result == incident.NothingToDo:
			replyError(w, http.StatusConflict, "this incident is closed, so there is nothing to "+string(verb))
		default:
			if outcome.Result == incident.Applied {
				s.Logger.Info(logLines[verb], "fingerprint", inc.Fingerprint, "by", message.Line(action.By, maxLoggedNameBytes), "from", r.RemoteAddr)
			}
			s.getIncident(w, r)
		}
	}
}

// dismissLosses answers with the incident, whether or not it had any.
func (s *server) dismissLosses(w http.ResponseWriter, r *http.Request) {
	var event incident.DismissLosses
	if query := r.URL.Query(); query.Has("until") && event.Until.UnmarshalText([]byte(query.Get("until"))) != nil {
		replyError(w, http.StatusBadRequest, "until: want a time such as 2026-01-02T15:04:05Z")
		return
	}
	inc := s.findIncident(w, r)
	if inc == nil {
		return
	}
	outcome, err := s.Engine.Gate.Act(r.Context(), inc.Fingerprint, event)
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	if outcome.Result == incident.Applied {
		s.Logger.Info("Dismissed an incident's losses", "fingerprint", inc.Fingerprint, "from", r.RemoteAddr)
	}
	s.getIncident(w, r)
}

var logLines = map[incident.Verb]string{
	incident.Acknowledge:   "Acknowledged an incident",
	incident.Snooze:        "Snoozed an incident",
	incident.Unacknowledge: "Unacknowledged an incident",
	incident.Close:         "Closed an incident by hand",
	incident.Resend:        "Resent an incident by hand",
}
