package config

import (
	"cmp"
	"slices"

	"github.com/alertgate/alertgate/routing"
)

// destinationSet is the declared destinations, and how the routes use them.
type destinationSet struct {
	list   []*declaredDestination
	byName map[string]*declaredDestination
}

type declaredDestination struct {
	Destination
	at         value
	fallbackAt value
	used       bool
	// escalatesByUpdate is set if some route can raise an open incident's severity here.
	escalatesByUpdate bool
}

func readDestinations(list value) *destinationSet {
	set := &destinationSet{byName: map[string]*declaredDestination{}}
	for _, item := range list.items() {
		d := &declaredDestination{at: item}
		d.Destination, d.fallbackAt = readDestination(item)
		if other := set.byName[d.Name]; other != nil && d.Name != "" {
			item.errorf("the destination on line %d is named %q too; rename one", other.at.line, d.Name)
		}
		set.add(d)
	}
	for _, d := range set.list {
		if d.Fallback != "" && d.Fallback == d.Name {
			d.fallbackAt.errorf("a destination cannot be its own fallback; name another")
		} else if d.Fallback != "" {
			set.markUsed(set.readReferences(d.fallbackAt), "", routing.Critical)
		}
	}
	return set
}

func (s *destinationSet) add(d *declaredDestination) {
	s.list = append(s.list, d)
	s.byName[d.Name] = d
}

// addDefault adds the destination of a config that has none, and returns its name.
func (s *destinationSet) addDefault() string {
	const name = "log"
	s.add(&declaredDestination{Destination: Destination{Name: name, Timeout: defaultTimeout, Log: &Log{}}})
	return name
}

// readReferences reads a list of names, each of which must be declared.
func (s *destinationSet) readReferences(list value) []string {
	var names []string
	for _, item := range list.items() {
		switch name := item.name(""); {
		case name == "" || slices.Contains(names, name):
		case s.byName[name] == nil:
			declared := make([]string, len(s.list))
			for i, d := range s.list {
				declared[i] = d.Name
			}
			item.errorf("%q is not declared under destinations; %s", name, suggest(name, declared, "declared destinations"))
		default:
			names = append(names, name)
		}
	}
	return names
}

// markUsed notes that a route sends alerts of floor and above to names.
func (s *destinationSet) markUsed(names []string, escalation routing.Escalation, floor routing.Severity) {
	for _, name := range names {
		d := s.byName[name]
		d.used = true
		if floor < routing.Critical && cmp.Or(d.Escalation, escalation) == routing.Update {
			d.escalatesByUpdate = true
		}
	}
}

// warnOfRisks must follow the reading of everything that names destinations.
func (s *destinationSet) warnOfRisks() {
	keyOwners := map[string]string{}
	for _, d := range s.list {
		if !d.used {
			d.at.warnf("no route sends to %q; name it in a route's destinations, or remove it", d.Name)
		}
		if d.PagerDuty == nil {
			continue
		}
		if d.escalatesByUpdate {
			d.at.warnf("with escalation: update, a rise in severity wakes nobody if the PagerDuty incident is acknowledged or its service has no severity-based urgency; set escalation: reopen on %q to page anew", d.Name)
		}
		key, err := d.PagerDuty.RoutingKey.Read()
		if err != nil {
			key = d.PagerDuty.RoutingKey.path
		}
		if owner, shared := keyOwners[key]; shared {
			d.at.warnf("%q has the same routing key as %q, so either can resolve the other's PagerDuty incidents; use one destination for each key", d.Name, owner)
		}
		keyOwners[key] = d.Name
	}
}
