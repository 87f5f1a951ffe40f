package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// Of every zoneEvery incidents, zoneSize share a zone and begin within zoneBurst.
	zoneEvery, zoneSize = 30, 10
	zoneBurst           = 2 * time.Second

	maxEpisodes, maxAlerts      = 3, 4
	acknowledgeOneIn, flapOneIn = 5, 6
)

type level int

const (
	warning level = iota + 1
	critical
)

func (l level) String() string { return [...]string{"none", "warning", "critical"}[l] }

// life is what happens to one incident.
type life struct {
	name, zone string
	begins     time.Duration
	scripts    []script // one for each episode
}

// script is what happens in one episode.
type script struct {
	changes      []change
	acknowledged bool
}

// change is an alert that starts or ends, so long after the change before it.
type change struct {
	after time.Duration
	member
	firing bool
}

type member struct {
	instance int
	level    level
}

func (s scale) life(i int, random *rand.Rand) life {
	latest := s.length - 2*s.repeat
	l, episodes := life{name: fmt.Sprintf("Chaos%07d", i), begins: upTo(random, latest)}, 1+random.IntN(maxEpisodes)
	if i%zoneEvery < zoneSize {
		// Zones fail at even intervals, so that some do while the store is up.
		zone := i / zoneEvery
		l.zone = fmt.Sprint("z", zone)
		l.begins = (latest-zoneBurst)/time.Duration(s.incidents)*time.Duration(zone*zoneEvery) + upTo(random, zoneBurst)
		// A storm does not say which episode of an incident it counts.
		episodes = 1
	}
	for range episodes {
		l.scripts = append(l.scripts, s.script(random))
	}
	return l
}

// script has most alerts clear before their first repeat, so that no repeat can hide a lost write.
func (s scale) script(random *rand.Rand) script {
	var members []member
	for range 1 + random.IntN(maxAlerts) {
		if m := (member{random.IntN(maxAlerts), warning + level(random.IntN(2))}); !slices.Contains(members, m) {
			members = append(members, m)
		}
	}
	step := 2 * s.repeat / time.Duration(len(members))
	var changes []change
	for _, m := range members {
		changes = append(changes, change{upTo(random, step), m, true})
	}
	for _, i := range random.Perm(len(members)) {
		changes = append(changes, change{upTo(random, step), members[i], false})
	}
	if random.IntN(flapOneIn) == 0 {
		// It returns before the closing, or after it, or just then.
		changes = append(changes, change{upTo(random, s.resolveAfter*3/2), members[0], true}, change{upTo(random, step), members[0], false})
	}
	changes[0].after = 0
	return script{changes, random.IntN(acknowledgeOneIn) == 0}
}
