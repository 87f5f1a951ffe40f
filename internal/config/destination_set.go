package config

import (
	"cmp"
	"slices"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// destinationSet is the declared destinations, and how the routes use them.
type destinationSet struct {
	list   []*declaredDestination
	byName map[string]*declaredDestination
}

type declaredDestination struct {
	Destination
	at         strictyaml.Value
	fallbackAt strictyaml.Value
	used       bool
	// escalatesByUpdate is set if some route can raise an open incident's severity here.
	escalatesByUpdate bool
}

func readDestinations(list strictyaml.Value, defaults destinationDefaults, library *message.Library) *destinationSet {
	set := &destinationSet{byName: map[string]*declaredDestination{}}
	for _, item := range list.Items() {
		d := &declaredDestination{at: item}
		d.Destination, d.fallbackAt = readDestination(item, defaults, library)
		if other := set.byName[d.Name]; other != nil && d.Name != "" {
			item.Errorf("the destination on line %d is named %q too; rename one", other.at.Line, d.Name)
		}
		set.add(d)
	}
	for _, d := range set.list {
		if d.Fallback != "" && d.Fallback == d.Name {
			d.fallbackAt.Errorf("a destination cannot be its own fallback; name another")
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
	d, _ := readDestination(new(strictyaml.File).Parse([]byte("{name: log, log: {}}")), nil, nil)
	s.add(&declaredDestination{Destination: d})
	return d.Name
}

// readReferences reads a list of names, each of which must be declared.
func (s *destinationSet) readReferences(list strictyaml.Value) []string {
	var names []string
	for _, item := range list.Items() {
		switch name := item.Name(""); {
		case name == "" || slices.Contains(names, name):
		case s.byName[name] == nil:
			declared := make([]string, len(s.list))
			for i, d := range s.list {
				declared[i] = d.Name
			}
			item.Errorf("%q is not declared under destinations; %s", name, strictyaml.Suggest(name, declared, "declared destinations"))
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
	var earlier []destination.Use
	for _, d := range s.list {
		if !d.used {
			d.at.Warnf("no route sends to %q; name it in a route's destinations, or remove it", d.Name)
		}
		if d.Provider == nil { // already reported as a mistake
			continue
		}
		use := destination.Use{Name: d.Name, Provider: d.Provider, EscalatesByUpdate: d.escalatesByUpdate, OmitsClosings: d.OmitsClosings, Earlier: earlier}
		for _, warning := range d.Provider.Warnings(use) {
			d.at.Warnf("%s", warning)
		}
		earlier = append(earlier, use)
	}
}
