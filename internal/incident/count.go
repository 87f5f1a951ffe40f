package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// countKey is the group that a member is counted in, or last was.
type countKey struct {
	route    routeID
	level    routing.Severity
	firing   bool
	inactive bool // muted or unconfirmed: it keeps open lanes open, and opens none
}

// memberCount is the number of firing members with one key. Lanes decide on these
// counts alone, so a step loads only the members that its event names.
type memberCount struct {
	countKey
	count int
}

// wanted is what the members ask of one lane.
type wanted struct {
	level                  routing.Severity // zero if the lane is not wanted
	active                 routing.Severity // the same, leaving out inactive members
	policy                 routing.Policy
	members, activeMembers int
	// byReceiver says that the lane may be in a mute interval of Alertmanager, which
	// shows only in that its receiver sends no webhook.
	byReceiver bool
	// notBefore holds the lane back, whatever its cooldown.
	notBefore time.Time
}

func (d *wanted) add(level routing.Severity, inactive bool, policy routing.Policy) {
	active := level
	if inactive {
		active = 0
	}
	if cmp.Or(cmp.Compare(active, d.active), cmp.Compare(level, d.level), compareUrgency(policy, d.policy)) > 0 {
		d.policy = policy
	}
	d.level, d.active = max(d.level, level), max(d.active, active)
}

// compareUrgency is positive if a keeps quiet for less time than b. Between equally
// severe alerts, that policy wins.
func compareUrgency(a, b routing.Policy) int {
	return cmp.Or(cmp.Compare(b.MaxHold, a.MaxHold), cmp.Compare(b.Cooldown, a.Cooldown))
}

func (inc *Incident) wantedOf(destination string) wanted {
	var d wanted
	for _, c := range inc.counts {
		if l := inc.route(c.route).target(destination); l != nil {
			inactive := c.inactive || l.keptFrom >= c.level
			d.add(cmp.Or(l.level, c.level), inactive, l.Policy)
			d.byReceiver = d.byReceiver || l.Via.Receiver != ""
			if d.members += c.count; !inactive {
				d.activeMembers += c.count
			}
		}
	}
	return d
}

// recountChanged recounts the members whose alerts have changed.
func (s *step) recountChanged() {
	for m := range s.loaded {
		if m.changed {
			s.recountMember(m)
			m.changed, m.restarted, m.reworded, m.dirty = false, false, false, true
		}
	}
}

func (s *step) recountMember(m *member) {
	before, top := m.counted, m.top()
	after := before
	if after.firing = top.firing(); after.firing {
		after.route = s.routeOf(m)
		after.level, after.inactive = top.level, !top.active()
		s.peak = max(s.peak, after.level)
	}
	m.counted = after
	s.count(before, -1)
	s.count(after, +1)
	if before != after {
		s.countNews(m, before)
	}
	if before.firing && !after.firing {
		s.noteSources(m)
	}
	if before != after || m.restarted || m.reworded {
		s.markLanes(m, before)
	}
	for i := range m.alerts {
		s.sweepAt = earliest(s.sweepAt, s.lapseAt(&m.alerts[i]))
	}
	if !after.firing && s.stored > s.env.MaxMembers {
		s.removeMember(m)
	}
}

func (s *step) markLanes(m *member, before countKey) {
	from := s.route(before.route)
	for _, l := range from.targets {
		if lane := s.Lane(l.Destination); lane != nil {
			lane.marks |= markChanged
		}
	}
	if !m.counted.firing {
		return
	}
	for _, l := range s.route(m.counted.route).targets {
		lane := s.laneFor(l.Destination)
		lane.marks |= markChanged
		if m.restarted || from.target(l.Destination) == nil {
			lane.marks |= markNews
			m.newsAt = s.now
		}
	}
}

func (inc *Incident) count(st countKey, delta int) {
	if !st.firing {
		return
	}
	i := slices.IndexFunc(inc.counts, func(c memberCount) bool { return c.countKey == st })
	if i < 0 {
		i, inc.counts = len(inc.counts), append(inc.counts, memberCount{countKey: st})
	}
	if inc.counts[i].count += delta; inc.counts[i].count <= 0 {
		inc.counts = slices.Delete(inc.counts, i, i+1)
	}
}

// lapseAt is when a firing alert expires, or a cleared one is forgotten.
func (inc *Incident) lapseAt(alert *memberAlert) time.Time {
	r := inc.route(alert.route)
	if alert.firing() {
		return alert.heardAt.Add(r.staleAfter() + r.repeatSlack())
	}
	return alert.clearedAt.Add(r.staleAfter())
}

// maxSlack is how recently a member must have been heard of for a repeat to
// need no write.
const maxSlack = 10 * time.Second

var defaultStaleAfter = routing.DefaultPolicy().StaleAfter

type routeID uint32

// route is a set of destinations with their policies. The header holds each
// distinct one once, and members refer to it by id.
type route struct {
	id      routeID
	targets []target
	unknown wire.Unknown
}

// target is one destination of a route.
type target struct {
	routing.Target
	// keptFrom is set if the member stays only because the lane is open. Below
	// the member's level, it is the level from which the lane has followed it up.
	// Otherwise a muted or unconfirmed alert keeps the lane, and raises nothing.
	keptFrom routing.Severity
	// level is what the member counts as here, if that is less than elsewhere.
	level   routing.Severity
	unknown wire.Unknown
}

func (r route) target(destination string) *target {
	for i := range r.targets {
		if r.targets[i].Destination == destination {
			return &r.targets[i]
		}
	}
	return nil
}

func (r route) staleAfter() time.Duration {
	if len(r.targets) == 0 {
		return defaultStaleAfter
	}
	var longest time.Duration
	for i := range r.targets {
		longest = max(longest, r.targets[i].Policy.StaleAfter)
	}
	return longest
}

// repeatSlack is how far an alert's heardAt may lag. Expiry waits that much longer.
func (r route) repeatSlack() time.Duration {
	return min(maxSlack, r.staleAfter()/50).Truncate(time.Millisecond)
}

// route returns the route with no targets for an id that is not in use.
func (inc *Incident) route(id routeID) route {
	for _, r := range inc.routes {
		if r.id == id {
			return r
		}
	}
	return route{}
}

func (inc *Incident) intern(targets []routing.Target) route {
	for _, r := range inc.routes {
		if slices.EqualFunc(r.targets, targets, func(l target, t routing.Target) bool { return l.Target == t && l.keptFrom == 0 && l.level == 0 }) {
			return r
		}
	}
	own := make([]target, len(targets))
	for i, t := range targets {
		own[i].Target = t
	}
	return inc.internTargets(own)
}

func (inc *Incident) internTargets(targets []target) route {
	var highest routeID
	for _, r := range inc.routes {
		if slices.Equal(r.targets, targets) {
			return r
		}
		highest = max(highest, r.id)
	}
	inc.routes = append(inc.routes, route{id: highest + 1, targets: targets})
	return inc.routes[len(inc.routes)-1]
}

// dropUnusedRoutes needs every member.
func (inc *Incident) dropUnusedRoutes() {
	used := map[routeID]bool{}
	for m := range inc.loaded {
		used[m.counted.route] = true
		for _, alert := range m.alerts {
			used[alert.route] = true
		}
	}
	inc.routes = slices.DeleteFunc(inc.routes, func(r route) bool { return !used[r.id] })
}

// A member can fire under several values of the severity label. Each keeps its
// own route, as in Alertmanager, unless another is known to be more severe.

// supersedes is false for an unknown value on either side: its level is only the default.
func (s *step) supersedes(higher, lower *memberAlert) bool {
	return higher.level > lower.level && s.env.Router.KnowsSeverity(higher.severityValue) && s.env.Router.KnowsSeverity(lower.severityValue)
}

// besideTop returns the firing alerts that keep their route, other than the top one.
func (s *step) besideTop(m *member) []*memberAlert {
	var beside []*memberAlert
	top := m.top()
	for i := range m.alerts {
		alert := &m.alerts[i]
		hides := func(other memberAlert) bool { return other.active() && s.supersedes(&other, alert) }
		if alert != top && alert.firing() && !s.supersedes(top, alert) && !slices.ContainsFunc(m.alerts, hides) {
			beside = append(beside, alert)
		}
	}
	return beside
}

// clear ends an alert. Those that it superseded may have ended long ago, since
// Alertmanager sends no resolve for an inhibited alert.
func (s *step) clear(m *member, alert *memberAlert, endsAt, heardAt time.Time) {
	alert.endsAt, alert.clearedAt, m.changed = endsAt, heardAt, true
	for i := range m.alerts {
		if other := &m.alerts[i]; other.firing() && s.supersedes(alert, other) {
			other.unconfirmed = true
		}
	}
}

// routeOf works out where a firing member counts, given where it last did.
func (s *step) routeOf(m *member) routeID {
	top, beside := m.top(), s.besideTop(m)
	if len(beside) == 0 && m.counted.route == top.route {
		return top.route
	}
	r := route{targets: slices.Clone(s.route(top.route).targets)}
	for _, alert := range beside {
		if alert.active() {
			r.join(s.targetsBeside(top, alert), top.level)
		}
	}
	s.addFollowers(&r, m.counted, top.level)
	for _, alert := range beside {
		for _, l := range s.targetsBeside(top, alert) {
			if r.target(l.Destination) == nil && s.isOpen(l.Destination) {
				l.keptFrom = max(alert.level, top.level)
				r.targets = append(r.targets, l)
			}
		}
	}
	return s.internTargets(r.targets).id
}

// targetsBeside returns an alert's targets, which count at no more than its own level.
func (s *step) targetsBeside(top, alert *memberAlert) []target {
	targets := slices.Clone(s.route(alert.route).targets)
	if alert.level < top.level {
		for i := range targets {
			targets[i].level = alert.level
		}
	}
	return targets
}

// join adds targets to the route of a member at some level. Of two to one
// destination, it keeps the one that asks for more.
func (r *route) join(targets []target, level routing.Severity) {
	for _, l := range targets {
		if rival := r.target(l.Destination); rival == nil {
			r.targets = append(r.targets, l)
		} else if cmp.Or(cmp.Compare(cmp.Or(l.level, level), cmp.Or(rival.level, level)), compareUrgency(l.Policy, rival.Policy)) > 0 {
			*rival = l
		}
	}
}

// addFollowers keeps an escalating member in the open lanes that its new route
// lacks, unless their escalation is "reopen". The others get markOutgrown.
func (s *step) addFollowers(r *route, before countKey, level routing.Severity) {
	for _, l := range s.route(before.route).targets {
		l.keptFrom, l.level = cmp.Or(l.keptFrom, before.level), 0
		switch {
		case r.target(l.Destination) != nil || l.keptFrom >= level || !s.isOpen(l.Destination):
		case s.escalation(l.Destination, l.Policy) != routing.Reopen:
			l.Policy.Escalation = routing.Update // its routes do not send it this severity, so it is not woken for it
			r.targets = append(r.targets, l)
		default:
			s.Lane(l.Destination).marks |= markOutgrown
		}
	}
}

func (inc *Incident) isOpen(destination string) bool {
	l := inc.Lane(destination)
	return l != nil && l.Open()
}
