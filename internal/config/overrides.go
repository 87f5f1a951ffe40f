package config

import (
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

func readOverrides(list strictyaml.Value, root routing.Route, destinations *destinationSet) (overrides []routing.Override) {
	// Routes by receiver, and a short resolve_after, are signs of an Alertmanager with timers of its own.
	defaultTimers := !root.NamesReceivers() && root.Policy.ResolveAfter > alertmanagerGroupInterval
	for _, item := range list.Items() {
		b := item.Block()
		o := routing.Override{Matchers: readMatchers(b.Get("matchers")), Settings: readSettings(b)}
		if at := b.Get("at"); at.Present() && at.Cleanly(func() { o.At = destinations.readReferences(at) }) && len(o.At) == 0 {
			at.Errorf("is empty; name a destination, or remove it to mean all of them")
		}
		if b.Peek("destinations").Written() {
			b.Get("destinations").Errorf("an override never changes where an alert goes; write at: to limit it to some destinations, or use a route")
		}
		b.RefuseUnknown()

		if o.Settings == (routing.Settings{}) {
			item.Warnf("sets nothing; add a key such as wait, or remove it")
		}
		if defaultTimers {
			warnOfTimers(b, o.Settings.Over(root.Policy))
			warnOfShortWait(b.Get("wait"), o.Settings)
		}
		if o.Settings.Escalation != nil {
			destinations.noteEscalation(b.Get("escalation"), o)
		}
		overrides = append(overrides, o)
	}
	return overrides
}

func warnOfShortWait(at strictyaml.Value, s routing.Settings) {
	if s.Wait != nil && *s.Wait > 0 && *s.Wait <= alertmanagerGroupInterval {
		at.Warnf("is not above Alertmanager's default group_interval of %s, so the resolve of a short problem can come too late to save its page; keep it above your group_interval",
			model.Duration(alertmanagerGroupInterval))
	}
}

// noteEscalation follows an override's escalation to the destinations that it covers.
func (s *destinationSet) noteEscalation(at strictyaml.Value, o routing.Override) {
	for _, d := range s.list {
		named := slices.Contains(o.At, d.Name)
		switch {
		case d.Escalation == "" && (named || len(o.At) == 0):
			d.escalatesByUpdate = d.escalatesByUpdate || *o.Settings.Escalation == routing.Update
		case named && d.Escalation != *o.Settings.Escalation:
			at.Warnf("has no effect at %q, whose own escalation wins; remove one of the two", d.Name)
		}
	}
}

// policies returns that of each route, and what each override makes of the root's.
func policies(root routing.Route, overrides []routing.Override) []routing.Policy {
	all := []routing.Policy{root.Policy}
	for _, child := range root.Routes {
		all = append(all, policies(child, nil)...)
	}
	for _, o := range overrides {
		all = append(all, o.Settings.Over(root.Policy))
	}
	return all
}
