package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/common/model"
)

const patience = 30 * time.Second

// alert has the shape of Alertmanager's webhook.
type alert struct {
	Status      model.AlertStatus `json:"status"`
	Labels      model.LabelSet    `json:"labels"`
	Annotations model.LabelSet    `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt,omitzero"`
}

func firing(summary model.LabelValue, labels model.LabelSet) alert {
	return alert{Status: model.AlertFiring, Labels: labels, Annotations: model.LabelSet{"summary": summary}, StartsAt: time.Now()}
}

func (a alert) resolved() alert {
	a.Status, a.EndsAt = model.AlertResolved, time.Now()
	return a
}

// stage is where one scene plays. After its first error it does nothing.
type stage struct {
	webhook string
	sent    <-chan notification
	out     io.Writer

	alerts, notifications int
	err                   error
}

func (s *stage) send(ctx context.Context, alerts ...alert) {
	if s.err == nil {
		s.alerts += len(alerts)
		s.err = s.post(ctx, alerts)
	}
}

func (s *stage) post(ctx context.Context, alerts []alert) error {
	body, err := json.Marshal(map[string][]alert{"alerts": alerts})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the webhook answered %s", response.Status)
	}
	return nil
}

// await prints the next n notifications as they are delivered.
func (s *stage) await(ctx context.Context, n int) {
	for ; n > 0 && s.err == nil; n-- {
		select {
		case got := <-s.sent:
			s.notifications++
			fmt.Fprintf(s.out, "  %s  %-5s  %-7s  %s\n", time.Now().Format(time.TimeOnly), got.destination, got.kind, got.title)
		case <-time.After(patience):
			s.err = fmt.Errorf("no notification within %s", patience)
		case <-ctx.Done():
			s.err = ctx.Err()
		}
	}
}
