package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// A cause is never folded. While it fires, its symptoms gather into one storm page at each
// destination. That page asks after the cause every resolve_after, and lets go of what still
// fires once the cause has been clear for as long.

// CauseRule declares that some alerts are the cause of those that share the Equal labels with them.
type CauseRule struct {
	Matchers routing.Matchers
	Equal    routing.LabelList
}

// keyOf is zero unless each of the Equal labels is there.
func (r CauseRule) keyOf(labels model.LabelSet) members.CauseKey {
	equal := r.Equal.Of(labels)
	if len(equal) < len(r.Equal.Names()) {
		return 0
	}
	return members.CauseKeyOf(equal)
}

// CauseRules are tried in order.
type CauseRules []CauseRule

// KeyOf is zero unless an alert with these labels is a cause.
func (rules CauseRules) KeyOf(labels model.LabelSet) (key members.CauseKey) {
	for i := 0; key == 0 && i < len(rules); i++ {
		if rules[i].Matchers.Matches(labels) {
			key = rules[i].keyOf(labels)
		}
	}
	return key
}

// behind returns the keys of the causes that something with these labels would be a symptom of.
func (rules CauseRules) behind(labels model.LabelSet) (keys []members.CauseKey) {
	for _, rule := range rules {
		if key := rule.keyOf(labels); key != 0 && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Cause is an incident that fires as a declared cause.
type Cause struct {
	notification.Cause
	key   members.CauseKey
	since time.Time // when its episode began
}

// AsCause is zero unless the incident fires as the cause with some key. It needs the header alone.
func (inc *Incident) AsCause(key members.CauseKey) (c Cause) {
	if !slices.Contains(inc.Causes(), key) {
		return c
	}
	c.Fingerprint, c.key, c.since = inc.Fingerprint, key, inc.Since
	c.Rule, _ = ruleAndScope(inc.Fields(), inc.FirstLabels().Set())
	for _, l := range inc.Lanes {
		if l.Open() {
			c.Destinations = append(c.Destinations, l.Destination)
		}
	}
	return c
}

// identity is empty for no cause.
func (c *Cause) identity() string {
	if c.Fingerprint == "" {
		return ""
	}
	return fmt.Sprint(c.Fingerprint, " ", c.key, " ", c.since.UnixMilli())
}

// Blame makes the opening a symptom of a cause.
func (e CountOpening) Blame(c Cause) { e.Report.opening.cause = c }

// causeWatch is what a storm page knows of whether its cause has cleared.
type causeWatch struct {
	firedAt   time.Time // when it was last seen to fire
	clearedAt time.Time
	asking    bool
	overAt    time.Time // when it was found to have stayed clear
}

// askAt is when the page looks at its cause next, or zero.
func (st *Storm) askAt() time.Time {
	if w := &st.watch; st.Cause.Fingerprint != "" && w.overAt.IsZero() {
		return cmp.Or(w.clearedAt, w.firedAt, st.began).Add(max(st.policy.ResolveAfter, time.Second))
	}
	return time.Time{}
}

// CauseToRead names the incident that a storm page asks after, if it does. It needs the header alone.
func (inc *Incident) CauseToRead() fingerprint.Fingerprint {
	if inc.Storm == nil || !inc.Storm.watch.asking {
		return ""
	}
	return inc.Storm.Cause.Fingerprint
}

// CauseRead shows a storm page the header of its cause.
type CauseRead struct {
	Storm fingerprint.Fingerprint
	Cause *Incident
}

// Needs implements Event.
func (CauseRead) Needs() Needs { return Needs{} }

func (e CauseRead) apply(s *step) {
	st := s.Storm
	if st == nil || !st.watch.overAt.IsZero() {
		return
	}
	if cause := e.Cause.AsCause(st.Cause.key); cause.Fingerprint != "" {
		st.Cause, st.watch = cause, causeWatch{firedAt: s.now}
		return
	}
	w := &st.watch
	w.clearedAt = cmp.Or(w.clearedAt, when.Latest(w.firedAt, when.Earliest(e.Cause.ReportedAt(), s.now)))
	if s.due(st.askAt()) {
		w.overAt = s.now
	}
}

func (c *Cause) wire(x *wire.Fields) {
	wire.Text(x, 1, &c.Fingerprint)
	wire.Text(x, 2, &c.Rule)
	wireTexts(x, 3, &c.Destinations)
	wire.Number(x, 4, &c.key)
	x.Time(5, &c.since)
}

func (w *causeWatch) wire(x *wire.Fields) {
	x.Time(1, &w.firedAt)
	x.Time(2, &w.clearedAt)
	x.Bool(3, &w.asking)
	x.Time(4, &w.overAt)
}
