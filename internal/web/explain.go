package web

import (
	"net/http"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/explain"
)

func (s *server) explain(w http.ResponseWriter, r *http.Request) {
	explainer := explain.Explainer{Engine: s.Engine, ExternalURL: s.ExternalURL, Logger: s.Logger}
	withLabelled(s, w, r, func(alert labelled) (*explain.Explanation, *refusal) {
		if len(alert.Labels) == 0 {
			return nil, &refusal{http.StatusBadRequest, `an alert needs labels, as in {"labels": {"alertname": "DiskFull"}}`}
		}
		explanation, err := explainer.Explain(r.Context(), explain.Alert{
			Receiver: string(alert.Receiver), Labels: model.LabelSet(alert.Labels), Annotations: model.LabelSet(alert.Annotations),
		})
		if err != nil {
			return nil, &refusal{http.StatusServiceUnavailable, err.Error()}
		}
		return explanation, nil
	})
}
