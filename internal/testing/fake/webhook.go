package fake

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
)

// Delivery is a request to the generic webhook.
type Delivery struct {
	IdempotencyKey string `json:"-"`
	Body           []byte `json:"-"`

	Version     int    `json:"version"`
	ID          string `json:"id"`
	Kind        string `json:"kind"`
	Key         string `json:"key"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Ending      string `json:"ending"`
	Title       string `json:"title"`
	Firing      int    `json:"firing"`
}

// WebhookState is what the fake has accepted.
type WebhookState struct {
	Deliveries []Delivery      // one per idempotency key
	Repeats    int             // requests with a key seen before
	Open       map[string]bool // by the incident's key
}

func (s WebhookState) clone() WebhookState {
	return WebhookState{Deliveries: slices.Clone(s.Deliveries), Repeats: s.Repeats, Open: maps.Clone(s.Open)}
}

func (s WebhookState) String() string {
	return fmt.Sprintf("%d deliveries, %d repeats, %d open", len(s.Deliveries), s.Repeats, len(s.Open))
}

// Webhook takes alertgate's own JSON, on any path of its URL.
type Webhook struct {
	Server[WebhookState]
	seen map[string]string // idempotency key to the kind and key that it stood for
}

// NewWebhook starts a fake that stops with the test.
func NewWebhook(t testing.TB) *Webhook {
	w := &Webhook{seen: map[string]string{}}
	w.state.Open = map[string]bool{}
	w.start(t, w.receive)
	return w
}

func (w *Webhook) receive(r Request) reply {
	d := Delivery{IdempotencyKey: r.Header.Get("Idempotency-Key"), Body: r.Body}
	err := json.Unmarshal(r.Body, &d)
	meaning := d.Kind + " " + d.Key
	earlier, repeated := w.seen[d.IdempotencyKey]
	if problem := firstBroken(
		rule{err == nil && d.Version == 1, "not version 1 JSON"},
		rule{len(r.Body) <= 512<<10, "the body is over 512 KiB"},
		rule{d.IdempotencyKey != "", "no Idempotency-Key"},
		rule{!repeated || earlier == meaning, "one Idempotency-Key for two notifications"},
		rule{slices.Contains([]string{"open", "escalate", "remind", "close", "notice"}, d.Kind), "unknown kind"},
		rule{d.Title != "", "no title"},
	); problem != "" {
		w.broken = append(w.broken, problem)
		return reply{http.StatusBadRequest, problem}
	}

	if repeated {
		w.state.Repeats++
		return reply{status: http.StatusNoContent}
	}
	w.seen[d.IdempotencyKey] = meaning
	w.state.Deliveries = append(w.state.Deliveries, d)
	switch d.Kind {
	case "open", "escalate", "remind":
		w.state.Open[d.Key] = true
	case "close":
		delete(w.state.Open, d.Key)
	}
	return reply{status: http.StatusNoContent}
}
