package incident

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// namedRules are the rules that a storm page names. Only a rule that it named when it woke
// someone may be folded into it afterwards.
type namedRules struct {
	list []namedRule
	// more says that the list lacks some, as when there are too many for a message to be sure to name.
	more bool
	// final says that the page has been sent, or is about to be.
	final bool
}

type namedRule struct {
	name      string
	incidents int
}

func (r *namedRules) index(rule string) int {
	return slices.IndexFunc(r.list, func(n namedRule) bool { return n.name == clip.Text(rule, maxNameBytes) })
}

// count adds incidents of a rule, or takes them away.
func (r *namedRules) count(rule string, delta int) {
	switch i := r.index(rule); {
	case r.final:
	case i >= 0:
		if r.list[i].incidents += delta; r.list[i].incidents <= 0 {
			r.list = slices.Delete(r.list, i, i+1)
		}
	case delta > 0 && len(r.list) < notification.NamedRules:
		r.list = append(r.list, namedRule{clip.Text(rule, maxNameBytes), delta})
	}
}

// finish is called when a page of so many incidents is sent.
func (r *namedRules) finish(size int) {
	for _, n := range r.list {
		size -= n.incidents
	}
	r.more, r.final = r.more || size > 0 && !r.final, true
}

func (r *namedRules) names(rule string) bool { return !r.more && r.index(rule) >= 0 }

// omits reports whether the page is known to have gone out without a rule.
func (r *namedRules) omits(rule string) bool { return r.final && !r.more && r.index(rule) < 0 }

// narrow takes in what another copy of the page was sent with. Only the first to arrive woke
// anyone, and that may be either.
func (r *namedRules) narrow(other namedRules) {
	if other.final && !r.final {
		*r = other
	} else {
		r.list = slices.DeleteFunc(r.list, func(n namedRule) bool { return other.omits(n.name) })
	}
}

// Rules returns those that the page names, the most frequent first. It needs the header alone.
func (st *Storm) Rules() (rules []string) {
	for _, n := range slices.SortedStableFunc(slices.Values(st.rules.list), func(a, b namedRule) int { return b.incidents - a.incidents }) {
		rules = append(rules, n.name)
	}
	return rules
}

// rulesBeside returns the page's rules that none of some incidents has.
func (st *Storm) rulesBeside(incidents []notification.Alert) []string {
	return slices.DeleteFunc(st.Rules(), func(rule string) bool {
		return slices.ContainsFunc(incidents, func(a notification.Alert) bool { return clip.Text(a.Folded.Rule, maxNameBytes) == rule })
	})
}

func (r *namedRules) wire(x *wire.Fields) {
	wire.List(x, 1, &r.list, func(n *namedRule, x *wire.Fields) {
		wire.Text(x, 1, &n.name)
		wire.Number(x, 2, &n.incidents)
	})
	x.Bool(2, &r.more)
	x.Bool(3, &r.final)
}
