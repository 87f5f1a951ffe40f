package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/gate"
	"github.com/alertgate/alertgate/internal/incident"
)

// labelled is the body of a request about one alert or event.
type labelled struct {
	ID          string                               `json:"id"`
	Labels      map[model.LabelName]model.LabelValue `json:"labels"`
	Annotations map[model.LabelName]model.LabelValue `json:"annotations"`
}

// withLabelled answers a request with what use makes of its body.
func withLabelled[T any](s *server, w http.ResponseWriter, r *http.Request, use func(labelled) (T, *refusal)) {
	var reply T
	refused := s.withBody(w, r, func(body []byte) (refused *refusal) {
		var request labelled
		if err := json.Unmarshal(body, &request); err != nil {
			return &refusal{http.StatusBadRequest, `want a JSON object whose "labels" and "annotations" hold strings: ` + err.Error()}
		}
		reply, refused = use(request)
		return refused
	})
	if refused != nil {
		refused.reply(w)
	} else {
		replyJSON(w, http.StatusOK, reply)
	}
}

func (s *server) sight(w http.ResponseWriter, r *http.Request) {
	withLabelled(s, w, r, func(event labelled) (gate.Sighting, *refusal) {
		if len(event.ID) > incident.MaxIDBytes {
			return gate.Sighting{}, &refusal{http.StatusBadRequest, fmt.Sprintf("id is over %d bytes", incident.MaxIDBytes)}
		}
		answer, err := s.Gate.Sight(r.Context(), r.PathValue("kind"), event.ID, event.Labels, event.Annotations)
		if errors.Is(err, gate.ErrUnknownKind) {
			return answer, &refusal{http.StatusNotFound, err.Error()}
		} else if err != nil {
			return answer, &refusal{http.StatusBadRequest, err.Error()}
		}
		return answer, nil
	})
}
