package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

const (
	// maxAlerts bounds the history, which is kept in memory to be run many times.
	maxAlerts    = 2_000_000
	maxNameBytes = 60
)

// rule is the alerts with one value of the rule label. Values that share an
// incident are one rule, so only a storm lets one rule bear on another's figures.
type rule struct {
	label   model.LabelName
	values  []string
	entries []history.Entry
	places  []*place
}

// past is a history. Its rules have only the part that is chosen on.
type past struct {
	alerts int
	// entries is the whole, chosenOn its first part and rest the other.
	entries, chosenOn, rest []history.Entry
	rules                   []*rule // the longest first, so that the cores finish together
}

func collect(ctx context.Context, source history.Source, doc *Document, opts Options, limit int) (*past, error) {
	var (
		cfg, label = doc.config, opts.RuleLabel
		p          past
		entries    []history.Entry
		sets       = labelSets{}
	)
	for entry, err := range source(ctx) {
		if err != nil {
			return nil, err
		}
		if p.alerts += len(entry.Payload.Alerts); p.alerts > limit {
			return nil, fmt.Errorf("the history has over %d alerts, which is the most that tune keeps in memory; give it fewer files or a shorter time range", limit)
		}
		alerts := make([]receiver.Alert, len(entry.Payload.Alerts))
		for i, a := range entry.Payload.Alerts {
			alerts[i] = receiver.Alert{Resolved: a.Resolved, Labels: sets.share(a.Labels), StartsAt: a.StartsAt, EndsAt: a.EndsAt}
			if len(cfg.Hygiene.Kinds) > 0 { // nothing else decides by annotations
				alerts[i].Annotations = sets.share(a.Annotations)
			}
		}
		payload := receiver.Payload{Receiver: entry.Payload.Receiver, GroupLabels: sets.share(entry.Payload.GroupLabels), RouteLabels: sets.share(entry.Payload.RouteLabels), Alerts: alerts}
		entries = append(entries, history.Entry{At: entry.At, Payload: payload})
	}
	if p.alerts == 0 {
		return nil, errors.New("the history has no alerts, so there is nothing to tune")
	}
	last := entries[len(entries)-1].At
	until := last.Add(-time.Duration(opts.HeldBack * float64(last.Sub(entries[0].At))))
	n := sort.Search(len(entries), func(i int) bool { return entries[i].At.After(until) })
	p.entries, p.chosenOn, p.rest = entries, entries[:n], entries[n:]

	rules := findRules(entries, cfg, label)
	for _, entry := range p.chosenOn {
		parts, via := map[*rule][]receiver.Alert{}, members.ViaOf(&entry.Payload, cfg.Router)
		for _, a := range entry.Payload.Alerts {
			r := rules[a.Labels[label]]
			parts[r] = append(parts[r], a)
			r.notePlaces(doc, via, a.Labels)
		}
		for r, alerts := range parts {
			if len(r.entries) == 0 {
				p.rules = append(p.rules, r)
			}
			entry.Payload.Alerts = alerts
			r.entries = append(r.entries, entry)
		}
	}
	slices.SortFunc(p.rules, func(a, b *rule) int {
		return cmp.Or(cmp.Compare(len(b.entries), len(a.entries)), slices.Compare(a.values, b.values))
	})
	return &p, nil
}

// labelSets keeps one copy of each set, since a history repeats few of them often.
type labelSets map[model.Fingerprint]model.LabelSet

func (s labelSets) share(set model.LabelSet) model.LabelSet {
	hash := set.Fingerprint()
	if !maps.Equal(s[hash], set) {
		s[hash] = set
	}
	return s[hash]
}

func findRules(entries []history.Entry, cfg *config.Config, label model.LabelName) map[model.LabelValue]*rule {
	rules := map[model.LabelValue]*rule{}
	firstValue := map[fingerprint.Fingerprint]model.LabelValue{}
	for _, entry := range entries {
		for _, a := range entry.Payload.Alerts {
			value, fp := a.Labels[label], cfg.Scheme.Of(a.Labels)
			if rules[value] == nil {
				rules[value] = &rule{label: label, values: []string{string(value)}}
			}
			if first, known := firstValue[fp]; !known {
				firstValue[fp] = value
			} else if into, from := rules[first], rules[value]; into != from {
				into.values = append(into.values, from.values...)
				for _, v := range from.values {
					rules[model.LabelValue(v)] = into
				}
			}
		}
	}
	return rules
}

func (r *rule) notePlaces(doc *Document, via routing.Via, labels model.LabelSet) {
	router := doc.config.Router
	severity := router.Severity(labels)
	routes := router.TraceVia(via, labels, severity)
	for _, target := range router.RouteVia(via, labels, severity) {
		i := slices.IndexFunc(r.places, func(p *place) bool { return p.destination == target.Destination })
		if i < 0 {
			i = len(r.places)
			r.places = append(r.places, &place{destination: target.Destination, pager: mediaOf(doc.config)[target.Destination] == notification.Pager})
		}
		route := routes[slices.IndexFunc(routes, func(m routing.Match) bool { return slices.Contains(m.Destinations, target.Destination) })]
		p, own := r.places[i], settingOf(target.Policy)
		p.strict = p.strict || doc.strict(route, own)
		p.unheldCriticals = p.unheldCriticals || severity == routing.Critical && own[maxHold] == 0
		if !slices.Contains(p.settings, own) {
			p.settings = append(p.settings, own)
		}
	}
}

func (r *rule) name() string {
	return cmp.Or(message.Line(strings.Join(r.values, ", "), maxNameBytes), "(no "+string(r.label)+")")
}

// matcher selects the rule's alerts. Alertmanager's two syntaxes read escapes
// differently, so an awkward character is left for a regular expression to name.
func (r *rule) matcher() string {
	name := string(r.label)
	if !model.LegacyValidation.IsValidLabelName(name) {
		name = strconv.Quote(name)
	}
	awkward := func(c rune) bool { return c == '"' || c == '\\' || !unicode.IsPrint(c) }
	if len(r.values) == 1 && !strings.ContainsFunc(r.values[0], awkward) {
		return name + "=" + strconv.Quote(r.values[0])
	}
	var pattern strings.Builder
	for i, value := range r.values {
		if i > 0 {
			pattern.WriteByte('|')
		}
		for _, c := range value {
			if awkward(c) {
				fmt.Fprintf(&pattern, `\x{%x}`, c)
			} else {
				pattern.WriteString(regexp.QuoteMeta(string(c)))
			}
		}
	}
	return name + "=~" + strconv.Quote(pattern.String())
}
