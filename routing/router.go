// Package routing maps an alert's labels to a severity, and both to
// destinations and their policies, through a tree like Alertmanager's.
package routing

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// Config describes a Router.
type Config struct {
	// SeverityLabel names the label that holds the level. Empty means "severity".
	SeverityLabel model.LabelName
	// DefaultSeverity is for a missing or unknown value. Zero means Error.
	DefaultSeverity Severity
	// Aliases are added to the built-in spellings of the levels, and win.
	Aliases map[string]Severity
	// Root takes every alert; its own conditions are not looked at.
	Root Route
	// Overrides apply after routing, in order. With none, Digest is that of the other fields.
	Overrides []Override `json:",omitempty"`
	// Escalations wins over the escalation of routes and overrides, by destination.
	Escalations map[string]Escalation
	// Apart says what a storm must not merge, by destination.
	Apart map[string]Apart
	// Reserved are values of alertname that are discarded, except by a route whose
	// matchers name them, and by its children.
	Reserved []model.LabelValue
}

// Router routes alerts. It is immutable and safe for concurrent use.
type Router struct {
	severityLabel   model.LabelName
	defaultSeverity Severity
	aliases         map[string]Severity
	root            *node
	overrides       []Override
	destinations    destinationRules
	byReceiver      bool
	reserved        []model.LabelValue
	digest          string
}

// Match is a route that an alert ended at.
type Match struct {
	// Path is the route's place in the config, such as "route.routes[0]".
	Path string
	// Matchers and MinSeverity are the route's own conditions, without its parents'.
	Matchers    string
	MinSeverity Severity
	Receivers   []string
	// Destinations is empty if the route discards.
	Destinations []string
	// Policy is the route's, before overrides and a destination's own escalation.
	Policy Policy
	// NeverHoldsCriticals is the route's.
	NeverHoldsCriticals bool
}

// New returns the Router that cfg describes.
func New(cfg Config) *Router {
	aliases := severityAliases()
	for name, level := range cfg.Aliases {
		aliases[foldSeverity(name)] = level
	}
	text, _ := json.Marshal(cfg) // it has nothing that cannot be encoded
	destinations := destinationRules{maps.Clone(cfg.Escalations), maps.Clone(cfg.Apart)}
	return &Router{
		digest:          fmt.Sprintf("%x", sha256.Sum256(text)),
		severityLabel:   cmp.Or(cfg.SeverityLabel, "severity"),
		defaultSeverity: cmp.Or(cfg.DefaultSeverity, Error),
		aliases:         aliases,
		root:            compile(cfg.Root, "route", destinations),
		overrides:       slices.Clone(cfg.Overrides),
		destinations:    destinations,
		byReceiver:      cfg.Root.NamesReceivers(),
		reserved:        slices.Clone(cfg.Reserved),
	}
}

// SeverityLabel returns the name of the label that holds an alert's level.
func (r *Router) SeverityLabel() model.LabelName { return r.severityLabel }

// Severity returns an alert's level. The label's value is trimmed and compared
// without case.
func (r *Router) Severity(labels model.LabelSet) Severity {
	return cmp.Or(r.aliases[foldSeverity(string(labels[r.severityLabel]))], r.defaultSeverity)
}

// KnowsSeverity reports whether a value of the severity label names a level,
// itself or through an alias. Any other value gets the default level.
func (r *Router) KnowsSeverity(value string) bool { return r.aliases[foldSeverity(value)] != 0 }

// Route returns one Target for each destination of an alert, with the policy
// of the first route that names it, as overrides leave it. None means that the alert is discarded.
// The result may be shared between calls: do not modify it.
func (r *Router) Route(labels model.LabelSet, severity Severity) []Target {
	return r.RouteVia(Via{}, labels, severity)
}

// ByReceiver reports whether any route has Receivers.
func (r *Router) ByReceiver() bool { return r.byReceiver }

// Names reports whether any route has a receiver among its Receivers.
func (r *Router) Names(receiver string) bool { return r.root.names(receiver) }

// Digest is the same for Routers that were made of the same Config.
func (r *Router) Digest() string { return r.digest }

// EndsAtRoot reports whether no route but the root takes an alert.
func (r *Router) EndsAtRoot(via Via, labels model.LabelSet, severity Severity) (atRoot bool) {
	r.walk(via, labels, severity, func(n *node) { atRoot = n == r.root })
	return atRoot
}

// RouteVia is Route for an alert that came through a receiver. If the routes go
// by receiver, each Target says which.
func (r *Router) RouteVia(via Via, labels model.LabelSet, severity Severity) []Target {
	var targets []Target
	r.walk(via, labels, severity, func(n *node) {
		own := n.targets[min(severity, Critical)]
		if len(targets) == 0 {
			targets = own
			return
		}
		for _, target := range own {
			targets = addTarget(targets, target)
		}
	})
	targets = r.override(targets, labels)
	if !r.byReceiver {
		via = Via{RouteLabels: via.RouteLabels}
	}
	if via != (Via{}) {
		targets = slices.Clone(targets)
		for i := range targets {
			targets[i].Via = via
		}
	}
	return targets
}

func (r *Router) walk(via Via, labels model.LabelSet, severity Severity, visit func(*node)) {
	q := query{receiver: via.Receiver, labels: labels, severity: severity}
	if name := labels[model.AlertNameLabel]; slices.Contains(r.reserved, name) {
		q.reserved = name
	}
	r.root.walk(q, visit)
}

// Trace returns the routes that an alert ends at, in order: at least one,
// unless its name is reserved.
func (r *Router) Trace(labels model.LabelSet, severity Severity) []Match {
	return r.TraceVia(Via{}, labels, severity)
}

// TraceVia is Trace for an alert that came through a receiver.
func (r *Router) TraceVia(via Via, labels model.LabelSet, severity Severity) []Match {
	var matches []Match
	r.walk(via, labels, severity, func(n *node) {
		matches = append(matches, Match{
			Path:         n.path,
			Matchers:     n.route.Matchers.String(),
			MinSeverity:  n.route.MinSeverity,
			Receivers:    slices.Clone(n.route.Receivers),
			Destinations: slices.Clone(n.route.Destinations),
			Policy:       n.route.policyFor(severity),

			NeverHoldsCriticals: n.route.NeverHoldsCriticals,
		})
	})
	return matches
}

// Severity is one of PagerDuty's four levels. A greater value is more severe,
// and the zero value is no level at all.
type Severity uint8

// The levels, least severe first.
const (
	Info Severity = iota + 1
	Warning
	Error
	Critical
)

var severityNames = [...]string{Info: "info", Warning: "warning", Error: "error", Critical: "critical"}

// String returns the level's name, or "" for the zero value.
func (s Severity) String() string {
	if s > Critical {
		return fmt.Sprintf("Severity(%d)", uint8(s))
	}
	return severityNames[s]
}

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is the zero value.
func (s *Severity) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*s = 0
		return nil
	}
	*s, err = ParseSeverity(string(text))
	return err
}

// ParseSeverity returns the level of that name, in any letter case. It knows
// no aliases; those belong to a [Router].
func ParseSeverity(name string) (Severity, error) {
	folded := foldSeverity(name)
	for level := Info; level <= Critical; level++ {
		if folded == severityNames[level] {
			return level, nil
		}
	}
	return 0, fmt.Errorf("unknown severity %q: use info, warning, error or critical", name)
}

func foldSeverity(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// severityAliases returns every built-in spelling of the levels.
func severityAliases() map[string]Severity {
	aliases := map[string]Severity{}
	for level, names := range map[Severity][]string{
		Critical: {"page", "crit", "fatal", "emergency", "disaster", "p1", "s1", "sev1"},
		Error:    {"major", "high", "severe", "p2", "s2", "sev2"},
		Warning:  {"warn", "minor", "medium", "ticket", "task", "notify", "p3", "s3", "sev3"},
		Info:     {"none", "low", "debug", "p4", "p5", "s4", "sev4"},
	} {
		aliases[level.String()] = level
		for _, name := range names {
			aliases[name] = level
		}
	}
	return aliases
}
