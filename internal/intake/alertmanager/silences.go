package alertmanager

import (
	"context"
	"encoding/json"
	"time"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	// silencesTimeout is short because the alerts wait for it.
	silencesTimeout  = 5 * time.Second
	maxSilencesBytes = 64 << 20
)

// silenceSet is as members.Listing.Silences.
type silenceSet = map[members.AlertID]notification.Silence

// silences looks up what mutes each alert. It asks only if one is silenced, and
// after an error still returns those that are only inhibited.
func (p peer) silences(ctx context.Context, silencedBy map[members.AlertID][]string) (silenceSet, error) {
	found := silenceSet{}
	for alert, ids := range silencedBy {
		if len(ids) == 0 {
			found[alert] = notification.Silence{}
		}
	}
	if len(found) == len(silencedBy) {
		return found, nil
	}

	ctx, cancel := context.WithTimeout(ctx, silencesTimeout)
	defer cancel()
	var listed []struct {
		ID        string    `json:"id"`
		CreatedBy string    `json:"createdBy"`
		Comment   string    `json:"comment"`
		EndsAt    time.Time `json:"endsAt"`
	}
	if err := p.get(ctx, "silences", maxSilencesBytes, func(d *json.Decoder) error { return d.Decode(&listed) }); err != nil {
		return found, err
	}
	byID := make(map[string]notification.Silence, len(listed))
	for _, s := range listed {
		byID[s.ID] = notification.Silence{By: s.CreatedBy, Comment: s.Comment, Until: s.EndsAt}
	}
	for alert, ids := range silencedBy {
		for _, id := range ids {
			if silence, ok := byID[id]; ok {
				found[alert] = found[alert].Longer(silence)
			}
		}
	}
	return found, nil
}
