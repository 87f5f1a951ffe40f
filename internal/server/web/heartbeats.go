package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

const maxHeldOpenListed = 20

type heartbeatsJSON struct {
	heartbeat.List
	HeldOpen map[incident.BeatSource]heldOpenJSON `json:"held_open,omitempty"`
}

// heldOpenJSON is the incidents that would close if a source were back.
type heldOpenJSON struct {
	Total     int            `json:"total"`
	Incidents []incidentName `json:"incidents"`
}

type incidentName struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Rule        string                  `json:"rule"`
	Fields      model.LabelSet          `json:"fields"`
}

func (s *server) listHeartbeats(w http.ResponseWriter, r *http.Request) {
	withHeld, err := parseSwitch(r.URL.Query(), "held_open", false)
	if err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	var reply heartbeatsJSON
	reply.List, err = s.Engine.Heartbeats.List(r.Context())
	if err == nil && withHeld && slices.ContainsFunc(reply.Sources, func(s heartbeat.Source) bool { return s.State != heartbeat.Beating }) {
		reply.HeldOpen, err = s.heldOpen(r.Context())
	}
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	replyJSON(w, http.StatusOK, reply)
}

// heldOpen reads every incident that has not closed, since one lane may wait while another is open.
func (s *server) heldOpen(ctx context.Context) (map[incident.BeatSource]heldOpenJSON, error) {
	all := map[incident.BeatSource]heldOpenJSON{}
	indexes := []store.Index{ledger.InState(incident.StateOpen), ledger.InState(incident.StateHeld), ledger.InState(incident.StateRecovering)}
	for after := (*store.Entry)(nil); ; {
		entries, err := s.Engine.View.Newest(ctx, indexes, after, scanChunk)
		if err != nil {
			return nil, err
		}
		records, err := s.Engine.View.ReadEntries(ctx, entries, incident.Needs{})
		if err != nil {
			return nil, err
		}
		for _, inc := range records {
			i := slices.IndexFunc(inc.Lanes, func(lane *incident.Lane) bool { return lane.WaitsFor != "" })
			if i < 0 {
				continue
			}
			held := all[inc.Lanes[i].WaitsFor]
			if held.Total++; held.Total <= maxHeldOpenListed {
				labels, _ := inc.FirstAlert()
				held.Incidents = append(held.Incidents, incidentName{inc.Fingerprint, hygiene.RuleOf(labels), fieldsOf(inc)})
			}
			all[inc.Lanes[i].WaitsFor] = held
		}
		if len(entries) < scanChunk {
			return all, nil
		}
		after = &entries[len(entries)-1]
	}
}
