package web

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/routing"
)

type incidentList struct {
	Incidents []incidentSummary `json:"incidents"`
	Next      string            `json:"next,omitempty"`
}

type incidentFilter struct {
	states     []incident.State
	losses     bool
	hideFolded bool
	matchers   *routing.Matchers
	words      words
}

func parseIncidentFilter(query url.Values) (incidentFilter, error) {
	f := incidentFilter{losses: query.Get("losses") == "true", words: parseWords(query)}
	for name := range strings.FieldsFuncSeq(strings.Join(query["state"], ","), func(r rune) bool { return r == ',' }) {
		state := incident.State(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(incident.States, state) {
			return f, fmt.Errorf("state: %q is not one of open, held, recovering and closed", name)
		}
		f.states = append(f.states, state)
	}
	if len(f.states) == 0 {
		f.states = incident.States
	}
	folded, err := strconv.ParseBool(cmp.Or(query.Get("folded"), "true"))
	if err != nil {
		return f, errors.New("folded: want true or false")
	}
	f.hideFolded = !folded
	f.matchers, err = parseMatchers(query)
	return f, err
}

// parseMatchers returns nil if there is no filter.
func parseMatchers(query url.Values) (*routing.Matchers, error) {
	if query.Get("filter") == "" {
		return nil, nil
	}
	matchers, err := routing.ParseMatchers(query["filter"]...)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	return &matchers, nil
}

func (f incidentFilter) indexes() []store.Index {
	if f.losses {
		return []store.Index{ledger.Losses}
	}
	indexes := make([]store.Index, len(f.states))
	for i, state := range f.states {
		indexes[i] = ledger.InState(state)
	}
	return indexes
}

func (f incidentFilter) searches() bool { return f.matchers != nil || len(f.words) > 0 }

// admits looks for one member that has all the words and fits the matchers. Each
// counts as having the incident's fields, where no label has the same name. A storm is
// found by its own labels, and by those and the names of each incident in it.
func (f incidentFilter) admits(inc *incident.Incident, env *incident.Env) bool {
	if inc.FirstSeen.IsZero() || !slices.Contains(f.states, inc.State()) || f.hideFolded && whollyFolded(inc) {
		return false
	}
	if !f.searches() {
		return true
	}
	fields := fieldsOf(inc)
	wanted := f.words.missingFrom(fields, model.LabelSet{"fingerprint": model.LabelValue(inc.Fingerprint)})
	members := inc.Members(env)
	if len(members) == 0 || inc.Storm != nil {
		labels, annotations := inc.FirstAlert()
		members = append(members, notification.Alert{Labels: labels, Annotations: annotations})
	}
	return slices.ContainsFunc(members, func(m notification.Alert) bool {
		names := foldedJSON(m.Folded).names()
		return wanted.allIn(m.Labels, m.Annotations, names) && (f.matchers == nil || f.matchers.Matches(fields.Merge(names).Merge(m.Labels)))
	})
}

func fieldsOf(inc *incident.Incident) model.LabelSet {
	fields := model.LabelSet{}
	for _, field := range inc.Fields() {
		fields[model.LabelName(field.Name)] = model.LabelValue(field.Value)
	}
	return fields
}

func (s *server) listIncidents(w http.ResponseWriter, r *http.Request) {
	filter, err := parseIncidentFilter(r.URL.Query())
	if err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	env := s.Engine.Rules.Env()
	found, next, refused := s.search(r, listing{
		indexes: filter.indexes(),
		needs:   incident.Needs{All: filter.searches()},
		admits:  func(inc *incident.Incident) bool { return filter.admits(inc, env) },
	})
	if refused != nil {
		refused.reply(w)
		return
	}
	list := incidentList{Incidents: make([]incidentSummary, len(found)), Next: next}
	for i, inc := range found {
		list.Incidents[i] = summarize(inc)
	}
	replyJSON(w, http.StatusOK, list)
}

func (s *server) getIncident(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	limit, err := strconv.ParseUint(cmp.Or(query.Get("max_members"), strconv.Itoa(math.MaxInt32)), 10, 31)
	if err != nil {
		replyError(w, http.StatusBadRequest, "max_members: want a number, 0 or more")
	} else if inc := s.findIncident(w, r); inc != nil {
		full := describe(inc, s.Engine.Rules.Env())
		full.narrow(parseWords(query), int(limit))
		replyJSON(w, http.StatusOK, full)
	}
}

// findIncident returns nil once it has answered with an error.
func (s *server) findIncident(w http.ResponseWriter, r *http.Request) *incident.Incident {
	// Any other text could name a record that is not an incident.
	if fp := fingerprint.Fingerprint(r.PathValue("fingerprint")); fp.Version() != 0 {
		inc, err := s.Engine.View.ReadWhole(r.Context(), fp)
		if err != nil {
			replyUnavailable(w, err)
			return nil
		}
		if !inc.FirstSeen.IsZero() {
			return inc
		}
		if s.Engine.View.Newer(fp) {
			replyError(w, http.StatusConflict, "a newer release of alertgate stored this incident, and only such a release can show or change it")
			return nil
		}
	}
	replyError(w, http.StatusNotFound, "no incident has this fingerprint")
	return nil
}
