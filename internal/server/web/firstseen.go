package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/alertgate/alertgate/internal/intake/firstseen"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
)

// labelled is the body of a request about one alert or event.
type labelled struct {
	ID          scalar   `json:"id"`
	Receiver    scalar   `json:"receiver"`
	Labels      labelSet `json:"labels"`
	Annotations labelSet `json:"annotations"`
}

// scalar reads a value as the webhook does: a number or a boolean is its text,
// and whatever else is no string counts as empty.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		return json.Unmarshal(raw, (*string)(s))
	case '{', '[', 'n':
	default:
		*s = scalar(raw)
	}
	return nil
}

// labelSet holds no empty name or value.
type labelSet model.LabelSet

func (set *labelSet) UnmarshalJSON(raw []byte) error {
	var pairs map[string]scalar
	err := json.Unmarshal(raw, &pairs)
	*set = labelSet{}
	for name, value := range pairs {
		if name != "" && value != "" {
			(*set)[model.LabelName(name)] = model.LabelValue(value)
		}
	}
	return err
}

// withLabelled answers a request with what use makes of its body.
func withLabelled[R labelled | question, T any](s *server, w http.ResponseWriter, r *http.Request, use func(R) (T, *refusal)) {
	reply, refused := withBody(s, w, r, func(body []byte) (none T, _ *refusal) {
		var request R
		if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &request); err != nil {
			return none, &refusal{http.StatusBadRequest, `want a JSON object whose "labels" and "annotations" are objects: ` + err.Error()}
		}
		return use(request)
	})
	if refused != nil {
		refused.reply(w)
	} else {
		replyJSON(w, http.StatusOK, reply)
	}
}

func (s *server) sight(w http.ResponseWriter, r *http.Request) {
	withLabelled(s, w, r, func(event labelled) (firstseen.Sighting, *refusal) {
		if len(event.ID) > incident.MaxIDBytes {
			return firstseen.Sighting{}, &refusal{http.StatusBadRequest, fmt.Sprintf("id is over %d bytes", incident.MaxIDBytes)}
		}
		answer, err := s.Engine.FirstSeen.Sight(r.Context(), r.PathValue("kind"), string(event.ID), model.LabelSet(event.Labels), model.LabelSet(event.Annotations))
		if errors.Is(err, firstseen.ErrUnknownKind) {
			return answer, &refusal{http.StatusNotFound, err.Error()}
		} else if err != nil {
			return answer, &refusal{http.StatusBadRequest, err.Error()}
		}
		return answer, nil
	})
}
