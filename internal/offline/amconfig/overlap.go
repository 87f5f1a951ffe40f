package amconfig

import (
	"slices"

	"github.com/prometheus/alertmanager/pkg/labels"
)

// Path returns the routes from the root down to r.
func (r *Route) Path() []*Route {
	if r.Parent == nil {
		return []*Route{r}
	}
	return append(r.Parent.Path(), r)
}

// AllMatchers returns those of r and of the routes above it.
func (r *Route) AllMatchers() (all labels.Matchers) {
	for _, step := range r.Path() {
		all = append(all, step.Matchers...)
	}
	return all
}

// Diverts reports whether an alert that matches r and the routes above it can never
// end at other, because other is r's parent, or comes after r, which does not continue.
func (r *Route) Diverts(other *Route) bool {
	if r.Parent == nil {
		return false
	}
	path := other.Path()
	switch at := slices.Index(path, r.Parent); {
	case at < 0:
		return false
	case other == r.Parent:
		return true
	default:
		return !r.Continue && slices.Index(r.Parent.Routes, r) < slices.Index(r.Parent.Routes, path[at+1])
	}
}

// Contradict reports whether no alert can match both lists. It can miss that two patterns exclude each other.
func Contradict(a, b labels.Matchers) bool {
	refuses := func(fixed, other *labels.Matcher) bool {
		return fixed.Type == labels.MatchEqual && fixed.Name == other.Name && !other.Matches(fixed.Value)
	}
	return slices.ContainsFunc(a, func(x *labels.Matcher) bool {
		return slices.ContainsFunc(b, func(y *labels.Matcher) bool { return refuses(x, y) || refuses(y, x) })
	})
}
