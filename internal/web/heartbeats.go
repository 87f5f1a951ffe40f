package web

import (
	"net/http"

	"github.com/alertgate/alertgate/internal/heartbeat"
)

type heartbeatsReply struct {
	Sources []heartbeat.Source `json:"sources"`
}

func (s *server) listHeartbeats(w http.ResponseWriter, r *http.Request) {
	sources, err := s.Engine.Heartbeats.Sources(r.Context())
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	replyJSON(w, http.StatusOK, heartbeatsReply{sources})
}
