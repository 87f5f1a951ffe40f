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
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

type incidentList struct {
	Incidents []incidentSummary `json:"incidents"`
	Next      string            `json:"next,omitempty"`
	listSize
	warned
}

type incidentFilter struct {
	criteria
	states     []incident.State
	levels     []routing.Severity // empty for all
	losses     bool
	held       bool
	hideFolded bool
}

// listed returns the items of a parameter that is repeated, or has commas.
func listed(query url.Values, name string) []string {
	return strings.FieldsFunc(strings.Join(query[name], ","), func(r rune) bool { return r == ',' })
}

func parseSwitch(query url.Values, name string, unset bool) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(query.Get(name), strconv.FormatBool(unset)))
	if err != nil {
		return false, fmt.Errorf("%s: want true or false", name)
	}
	return on, nil
}

func parseIncidentFilter(query url.Values) (incidentFilter, error) {
	f := incidentFilter{losses: query.Get("losses") == "true"}
	for _, name := range listed(query, "state") {
		state := incident.State(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(incident.States, state) {
			return f, fmt.Errorf("state: %q is not one of open, held, recovering and closed", name)
		}
		f.states = append(f.states, state)
	}
	if len(f.states) == 0 {
		f.states = incident.States
	}
	folded, err := parseSwitch(query, "folded", true)
	if err != nil {
		return f, err
	}
	f.hideFolded = !folded
	if f.held, err = parseSwitch(query, "held", false); err != nil {
		return f, err
	}
	for _, name := range listed(query, "severity") {
		level, err := routing.ParseSeverity(name)
		if err != nil {
			return f, fmt.Errorf("severity: %w", err)
		}
		f.levels = append(f.levels, level)
	}
	f.criteria, err = parseCriteria(query)
	return f, err
}

// parseOrder returns nil for the newest first.
func parseOrder(query url.Values) (func(*incident.Incident) rank, error) {
	switch query.Get("sort") {
	case "", "newest":
		return nil, nil
	case "severity":
		return rankBySeverity, nil
	}
	return nil, errors.New("sort: want newest or severity")
}

// rankBySeverity puts what has closed after all that has not.
func rankBySeverity(inc *incident.Incident) rank {
	if inc.State() == incident.StateClosed {
		return rank(inc.Severity())
	}
	return rank(routing.Critical) + 1 + rank(inc.Severity())
}

func heldAnywhere(inc *incident.Incident) bool {
	return slices.ContainsFunc(inc.Lanes, func(lane *incident.Lane) bool { return lane.State() == incident.StateHeld })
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

// admits looks for one member that has all the words and fits the matchers. Each
// counts as having the incident's fields, where no label has the same name. A storm is
// found by its own labels, and by those and the names of each incident in it. While
// any member fires, matchers pass over those that have cleared.
func (f incidentFilter) admits(inc *incident.Incident, env *incident.Env) bool {
	if inc.FirstSeen.IsZero() || !slices.Contains(f.states, inc.State()) || f.hideFolded && whollyFolded(inc) {
		return false
	}
	if f.held && !heldAnywhere(inc) || len(f.levels) > 0 && !slices.Contains(f.levels, inc.Severity()) {
		return false
	}
	if !f.searches() {
		return true
	}
	fields := fieldsOf(inc)
	members := inc.Members(env)
	fires := slices.ContainsFunc(members, notification.Alert.Firing)
	if len(members) == 0 || inc.Storm != nil {
		labels, annotations := inc.FirstAlert()
		members = append(members, notification.Alert{Labels: labels, Annotations: annotations})
	}
	known := traits{"state": {string(inc.State())}, "fingerprint": {string(inc.Fingerprint)}}
	if heldAnywhere(inc) {
		known["state"] = append(known["state"], string(incident.StateHeld))
	}
	return f.any(func(r reading) bool {
		wanted := notNaming(inc, env, r.words.missingFrom(fields))
		return slices.ContainsFunc(members, func(m notification.Alert) bool {
			known["severity"] = []string{cmp.Or(m.Severity, inc.Severity()).String()}
			names := foldedOf(m.Folded).names()
			return wanted.allIn(m.Labels, m.Annotations, names) &&
				(!r.hasMatchers() || (m.Firing() || !fires) && r.matches(fields.Merge(names).Merge(m.Labels), known))
		})
	})
}

// notNaming returns the words that are not part of the incident's fingerprint, its keys or, for a storm, its title.
func notNaming(inc *incident.Incident, env *incident.Env, wanted words) words {
	names := []string{string(inc.Fingerprint)}
	for _, lane := range inc.Lanes {
		names = append(names, lane.Desk.Key.Group)
	}
	if inc.Storm != nil && len(wanted) > 0 {
		subject, _ := message.TitleSubject(message.Title(inc.Current(env)))
		names = append(names, subject)
		if slices.Contains(wanted, "storm") || slices.Contains(wanted, "probably") { // its title, whose counts have changed since
			wanted = slices.DeleteFunc(slices.Clone(wanted), func(word string) bool { return strings.Trim(word, "×0123456789") == "" })
		}
	}
	return slices.DeleteFunc(wanted.missingFrom(model.LabelSet{"names": model.LabelValue(strings.Join(names, "\n"))}), func(word string) bool {
		return strings.HasPrefix(word, string(inc.Fingerprint)+":") // a key with a level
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
	query := r.URL.Query()
	filter, badFilter := parseIncidentFilter(query)
	order, badOrder := parseOrder(query)
	wholeStorms, badSwitch := parseSwitch(query, "whole_storms", false)
	if err := cmp.Or(badFilter, badOrder, badSwitch); err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	env := s.Engine.Rules.Env()
	wanted := listing{
		indexes: filter.indexes(),
		rank:    order,
		needs:   incident.Needs{All: filter.searches()},
		admits:  func(inc *incident.Incident) bool { return filter.admits(inc, env) },
	}
	rows := stormRows{s, filter, env, map[incident.StormID]stormRow{}}
	if wholeStorms {
		wanted.prepare, wanted.admits = rows.load, rows.admits
	}
	found, refused := s.search(r, wanted)
	if refused != nil {
		refused.reply(w)
		return
	}
	summaries, err := s.summarizeAll(r.Context(), found.records)
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	if wholeStorms {
		for i, inc := range found.records {
			summaries[i].WholeStorm = rows.describe(inc)
		}
	}
	list := incidentList{Incidents: summaries, Next: found.next, listSize: found.listSize}
	list.warned = filter.warn(warnOfUnknown(query, listParameters, "state", "severity", "held", "losses", "folded", "sort", "whole_storms"))
	replyJSON(w, http.StatusOK, list)
}

func (s *server) getIncident(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	wanted, badCriteria := parseCriteria(query)
	wholeStorms, badSwitch := parseSwitch(query, "whole_storms", false)
	limit, badLimit := strconv.ParseUint(cmp.Or(query.Get("max_members"), strconv.Itoa(math.MaxInt32)), 10, 31)
	if badLimit != nil {
		badLimit = errors.New("max_members: want a number, 0 or more")
	}
	if err := cmp.Or(badCriteria, badSwitch, badLimit); err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	inc := s.findIncident(w, r)
	if inc == nil {
		return
	}
	full := describe(inc, s.Engine.Rules.Env())
	err := s.addStormPages(r.Context(), full.Lanes)
	if err == nil && wholeStorms && inc.Storm != nil {
		err = s.addWholeStorm(r.Context(), inc, &full)
	}
	if err != nil {
		replyUnavailable(w, err)
		return
	}
	full.narrow(wanted, int(limit))
	replyJSON(w, http.StatusOK, struct {
		incidentJSON
		warned
	}{full, wanted.warn(warnOfUnknown(query, searchParameters, "max_members", "whole_storms"))})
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
		if s.Engine.View.IsNewer(r.Context(), fp) {
			replyError(w, http.StatusConflict, "a newer release of alertgate stored this incident, and only such a release can show or change it")
			return nil
		}
	}
	replyError(w, http.StatusNotFound, "no incident has this fingerprint")
	return nil
}
