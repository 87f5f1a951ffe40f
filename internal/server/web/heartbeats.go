package web

import (
	"net/http"
)

func (s *server) listHeartbeats(w http.ResponseWriter, r *http.Request) {
	list, err := s.Engine.Heartbeats.List(r.Context())
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	replyJSON(w, http.StatusOK, list)
}
