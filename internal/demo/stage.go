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

// notification is a line of a log destination.
type notification struct {
	Msg, Destination, Kind, Title string
}

// inbox takes the gate's log, a JSON record to a write, and keeps the notifications.
type inbox chan notification

func newInbox() inbox { return make(inbox, 64) }

func (in inbox) Write(record []byte) (int, error) {
	var n notification
	if json.Unmarshal(record, &n) == nil && n.Msg == "Notification" {
		select {
		case in <- n:
		default: // the scenes are over, and nobody reads on
		}
	}
	return len(record), nil
}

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
	sent    inbox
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
			fmt.Fprintf(s.out, "  %s  %-5s  %-8s  %s\n", time.Now().Format(time.TimeOnly), got.Destination, got.Kind, got.Title)
		case <-time.After(patience):
			s.err = fmt.Errorf("no notification within %s", patience)
		case <-ctx.Done():
			s.err = ctx.Err()
		}
	}
}
