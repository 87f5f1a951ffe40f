package amconfig

import (
	"errors"
	"slices"
	"time"
	_ "time/tzdata" // a location must load on a machine with no zone files, as it does in Alertmanager

	"github.com/prometheus/alertmanager/timeinterval"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// TimeIntervals has time_intervals and the older mute_time_intervals, by name.
type TimeIntervals map[string][]timeinterval.TimeInterval

// Mutes reports whether a route's time intervals keep it from notifying at a time.
func (t TimeIntervals) Mutes(r *Route, at time.Time) bool {
	return t.contain(r.MuteTimeIntervals, at) || len(r.ActiveTimeIntervals) > 0 && !t.contain(r.ActiveTimeIntervals, at)
}

func (t TimeIntervals) contain(names []string, at time.Time) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(t[name], func(i timeinterval.TimeInterval) bool { return i.ContainsTime(at.UTC()) })
	})
}

func readTimeIntervals(root *strictyaml.Block) TimeIntervals {
	all := TimeIntervals{}
	for _, item := range slices.Concat(root.Get("mute_time_intervals").Items(), root.Get("time_intervals").Items()) {
		b := item.Block()
		name := b.Get("name").Name("")
		if _, taken := all[name]; taken {
			item.Errorf("another time interval has the same name; rename one")
		}
		all[name] = nil
		for _, span := range b.Get("time_intervals").Items() {
			all[name] = append(all[name], readTimeInterval(span))
		}
	}
	return all
}

func readTimeInterval(v strictyaml.Value) (interval timeinterval.TimeInterval) {
	err := v.Node.Decode(&interval)
	if _, wrongShape := errors.AsType[*yaml.TypeError](err); wrongShape { // its text quotes the value
		v.Errorf("expected a location, and lists under times, weekdays, days_of_month, months or years")
	} else if err != nil {
		v.Errorf("%v", err)
	}
	return interval
}

func (t TimeIntervals) readNames(v strictyaml.Value) []string {
	var names []string
	for _, item := range v.Items() {
		name := item.Name("")
		if _, ok := t[name]; !ok {
			item.Errorf("no time interval has this name; add it under time_intervals")
		}
		names = append(names, name)
	}
	return names
}
