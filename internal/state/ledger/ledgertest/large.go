package ledgertest

import (
	"context"
	"sync/atomic"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

// Meter counts what is loaded from a store.
type Meter struct {
	store.Store
	// Bytes are those of heads, and of the names and values of parts.
	Bytes, Parts atomic.Int64
}

// Load implements store.Store.
func (m *Meter) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records, err := m.Store.Load(ctx, reads)
	for _, record := range records {
		m.Bytes.Add(int64(len(record.Head)))
		m.Parts.Add(int64(len(record.Parts)))
		for _, part := range record.Parts {
			m.Bytes.Add(int64(len(part.Name) + len(part.Value)))
		}
	}
	return records, err
}

// Webhook has any number of alerts for one incident.
func (c *Cluster) Webhook(name string, alerts ...*receiver.Alert) ledger.Op {
	event := incident.Alerts{Fields: func() []fingerprint.Value { return []fingerprint.Value{{Name: "rule", Value: name}} }}
	for _, alert := range alerts {
		event.Alerts = append(event.Alerts, members.NewAlert(alert, "", c.Env.Router))
	}
	return ledger.Op{Fingerprint: Fingerprint(name), Event: event}
}
