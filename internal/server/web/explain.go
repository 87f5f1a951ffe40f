package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/labeltext"
	"github.com/alertgate/alertgate/internal/offline/explain"
)

// maxReceivers bounds the work of a question, since each is a webhook to try.
const maxReceivers = 100

// question is an alert to explain, as objects, as pasted text, or as both.
type question struct {
	labelled
	Text            string `json:"text"`
	AnnotationsText string `json:"annotations_text"`
}

func (q question) alert() (explain.Alert, error) {
	pasted, err := labeltext.ReadAlert(q.Text)
	if err == nil {
		err = labeltext.Add(pasted.Labels, model.LabelSet(q.Labels))
	}
	if err != nil {
		return explain.Alert{}, fmt.Errorf("labels: %w", err)
	}
	if len(pasted.Labels) == 0 {
		return explain.Alert{}, errors.New(`an alert needs labels, as in {"labels": {"alertname": "DiskFull"}}`)
	}
	annotations, err := labeltext.ReadAnnotations(q.AnnotationsText)
	if err != nil {
		return explain.Alert{}, fmt.Errorf("annotations: %w", err)
	}
	if typed := strings.FieldsFunc(string(q.Receiver), func(r rune) bool { return r == '\n' || r == '\r' }); len(typed) > 0 {
		pasted.Receivers = typed
	}
	if len(pasted.Receivers) > maxReceivers {
		return explain.Alert{}, fmt.Errorf("an alert may have %d receivers at most", maxReceivers)
	}
	return explain.Alert{
		Receivers: pasted.Receivers, Muted: pasted.Muted, Labels: pasted.Labels,
		Annotations: pasted.Annotations.Merge(annotations).Merge(model.LabelSet(q.Annotations)),
	}, nil
}

func (s *server) explain(w http.ResponseWriter, r *http.Request) {
	explainer := explain.Explainer{Engine: s.Engine, ExternalURL: s.ExternalURL, Logger: s.Logger}
	withLabelled(s, w, r, func(q question) (*explain.Explanation, *refusal) {
		alert, err := q.alert()
		if err != nil {
			return nil, &refusal{http.StatusBadRequest, err.Error()}
		}
		explanation, err := explainer.Explain(r.Context(), alert)
		if err != nil {
			return nil, &refusal{http.StatusServiceUnavailable, err.Error()}
		}
		return explanation, nil
	})
}
