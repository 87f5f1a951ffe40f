package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/intake/firstseen"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

type entryList[T any] struct {
	Entries []T    `json:"entries"`
	Next    string `json:"next,omitempty"`
	listSize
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
	// HasIncident is false if all its alerts were dropped, so that there is no incident to read.
	HasIncident bool `json:"has_incident"`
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
	Firing  int  `json:"firing"`
	// DivertedTo is given while the flag diverts the incident, should it fire below critical.
	DivertedTo []string `json:"diverted_to,omitempty"`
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
		return dropJSON{inc.Fingerprint, inc.Drop.Tag, inc.Drop.Permanent, fieldsOf(inc), labels, inc.Drop.First, inc.Drop.Last, !inc.FirstSeen.IsZero()}
	})
}

func (s *server) listAudits(w http.ResponseWriter, r *http.Request) {
	audit, now := s.Engine.Rules.Config().Hygiene.Audit, s.Engine.Now()
	listRegistry(s, w, r, incident.Audits, ledger.Audits, func(inc *incident.Incident) auditJSON {
		window := inc.Reentries.Flagged
		entry := auditJSON{
			Fingerprint: inc.Fingerprint, Tag: hygiene.AuditTag, Fields: fieldsOf(inc), Count: window.Reentries,
			WindowStart: window.Start, FlaggedAt: window.FlaggedAt, Current: audit.Flags(inc.Reentries, now), Firing: inc.Firing(),
		}
		if entry.Current && audit.Divert && inc.Severity() != routing.Critical {
			entry.DivertedTo = audit.Destinations
		}
		return entry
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
	for i := range wanted.readings {
		wanted.readings[i].words = withoutPunctuation(wanted.readings[i].words)
	}
	found, refused := s.search(r, listing{indexes: []store.Index{index}, admits: func(inc *incident.Incident) bool {
		text := searchable(inc, registry)
		return inc.ListedIn(registry) && wanted.any(func(r reading) bool { return r.words.allIn(text, announced(inc)) && r.matches(text, nil) })
	}})
	if refused != nil {
		refused.reply(w)
		return
	}
	list := entryList[T]{Entries: make([]T, len(found.records)), Next: found.next, listSize: found.listSize, warned: wanted.warn(warnOfUnknown(r.URL.Query(), listParameters))}
	for i, inc := range found.records {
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
	if _, signature, ok := incident.SplitSightingKey(inc.Fingerprint); ok {
		own["signature"] = model.LabelValue(signature)
	}
	return own.Merge(labels).Merge(fieldsOf(inc))
}

// announced is what else a notice may have shown of an entry, for a search in plain
// words. It has the labels, since a normalised field hides the one of its name.
func announced(inc *incident.Incident) model.LabelSet {
	labels, annotations := inc.FirstAlert()
	text := []string{string(inc.Fingerprint)}
	if inc.Sighting.Listed() {
		text = append(text, "new "+inc.Sighting.Kind)
	}
	for _, set := range [...]model.LabelSet{labels, annotations} {
		for _, value := range set {
			text = append(text, string(value))
		}
	}
	return model.LabelSet{"text": model.LabelValue(strings.Join(text, "\n"))}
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
