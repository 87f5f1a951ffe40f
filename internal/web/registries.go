package web

import (
	"net/http"
	"time"

	"github.com/alertgate/alertgate/internal/firstseen"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

type entryList[T any] struct {
	Entries []T    `json:"entries"`
	Next    string `json:"next,omitempty"`
	warned
}

type dropJSON struct {
	Fingerprint  fingerprint.Fingerprint `json:"fingerprint"`
	Tag          string                  `json:"tag"`
	Permanent    bool                    `json:"permanent"`
	Fields       model.LabelSet          `json:"fields"`
	Labels       model.LabelSet          `json:"labels"`
	FirstDropped time.Time               `json:"first_dropped"`
	LastDropped  time.Time               `json:"last_dropped"`
}

type auditJSON struct {
	Fingerprint fingerprint.Fingerprint `json:"fingerprint"`
	Tag         string                  `json:"tag"`
	Fields      model.LabelSet          `json:"fields"`
	Count       int                     `json:"count"`
	WindowStart time.Time               `json:"window_start"`
	FlaggedAt   time.Time               `json:"flagged_at"`
	// Current is false once that window is over.
	Current bool `json:"current"`
}

type sightingJSON struct {
	Signature   string         `json:"signature"`
	CanonicalID string         `json:"canonical_id"`
	Fields      model.LabelSet `json:"fields"`
	Labels      model.LabelSet `json:"labels"`
	Annotations model.LabelSet `json:"annotations"`
	Count       int            `json:"count"`
	FirstSeen   time.Time      `json:"first_seen"`
	LastSeen    time.Time      `json:"last_seen"`
	ExpiresAt   time.Time      `json:"expires_at,omitzero"`
}

func (s *server) listDrops(w http.ResponseWriter, r *http.Request) {
	listRegistry(s, w, r, incident.Drops, ledger.Drops, func(inc *incident.Incident) dropJSON {
		labels, _ := inc.FirstAlert()
		return dropJSON{inc.Fingerprint, inc.Drop.Tag, inc.Drop.Permanent, fieldsOf(inc), labels, inc.Drop.First, inc.Drop.Last}
	})
}

func (s *server) listAudits(w http.ResponseWriter, r *http.Request) {
	audit, now := s.Engine.Rules.Config().Hygiene.Audit, s.Engine.Now()
	listRegistry(s, w, r, incident.Audits, ledger.Audits, func(inc *incident.Incident) auditJSON {
		window := inc.Reentries.Flagged
		return auditJSON{inc.Fingerprint, hygiene.AuditTag, fieldsOf(inc), window.Reentries, window.Start, window.FlaggedAt, audit.Flags(inc.Reentries, now)}
	})
}

func (s *server) listSightings(w http.ResponseWriter, r *http.Request) {
	kind, rules := r.PathValue("kind"), &s.Engine.Rules.Config().Hygiene
	if rules.Kind(kind) == nil {
		replyError(w, http.StatusNotFound, firstseen.ErrUnknownKind.Error())
		return
	}
	listRegistry(s, w, r, incident.Sightings, ledger.Seen(kind), func(inc *incident.Incident) sightingJSON {
		_, signature, _ := incident.SplitSightingKey(inc.Fingerprint)
		labels, annotations := inc.FirstAlert()
		entry := inc.Sighting
		return sightingJSON{signature, entry.CanonicalID, fieldsOf(inc), labels, annotations, entry.Count, entry.First, entry.Last, entry.EndsAt(rules)}
	})
}

func listRegistry[T any](s *server, w http.ResponseWriter, r *http.Request, registry incident.Registry, index store.Index, describe func(*incident.Incident) T) {
	wanted, err := parseCriteria(r.URL.Query())
	if err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	found, next, refused := s.search(r, listing{indexes: []store.Index{index}, admits: func(inc *incident.Incident) bool {
		text := searchable(inc, registry)
		return inc.ListedIn(registry) && wanted.words.allIn(text) && wanted.matches(text, nil)
	}})
	if refused != nil {
		refused.reply(w)
		return
	}
	list := entryList[T]{Entries: make([]T, len(found)), Next: next, warned: warnOfUnknown(r.URL.Query(), listParameters)}
	for i, inc := range found {
		list.Entries[i] = describe(inc)
	}
	replyJSON(w, http.StatusOK, list)
}

// searchable is what a registry's filter is tried on. A field wins over the
// label of the same name, since it is what the entry shows.
func searchable(inc *incident.Incident, registry incident.Registry) model.LabelSet {
	labels, _ := inc.FirstAlert()
	own := model.LabelSet{"tag": model.LabelValue(inc.Drop.Tag), "canonical_id": model.LabelValue(inc.Sighting.CanonicalID)}
	if registry == incident.Audits {
		own["tag"] = hygiene.AuditTag
	}
	return own.Merge(labels).Merge(fieldsOf(inc))
}

func (s *server) deleteFrom(registry incident.Registry) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Any other text could name a record that is not an incident.
		fp := fingerprint.Fingerprint(r.PathValue("fingerprint"))
		s.unlist(w, r, registry, fp, fp.Version() != 0)
	}
}

func (s *server) deleteSighting(w http.ResponseWriter, r *http.Request) {
	key := incident.SightingKey(r.PathValue("kind"), r.PathValue("signature"))
	s.unlist(w, r, incident.Sightings, key, len(key) <= store.MaxKeyBytes)
}

func (s *server) unlist(w http.ResponseWriter, r *http.Request, registry incident.Registry, key fingerprint.Fingerprint, wellFormed bool) {
	var outcome incident.Outcome
	var err error
	if wellFormed {
		outcome, err = s.Engine.Gate.Act(r.Context(), key, incident.DeleteEntry{From: registry})
	}
	switch {
	case err != nil:
		replyUnavailable(w, err)
	case !outcome.Deleted:
		replyError(w, http.StatusNotFound, "there is no such entry")
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}
