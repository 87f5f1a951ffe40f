package members

import (
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Roster is a poller's copy of the firing members of a large incident, without
// their text. It tells which of them are worth reading. The copy may miss
// repeats, which only makes it name more. The header's digest shows whether it
// has missed anything else.
type Roster struct{ members map[ID]*member }

// pollDigest covers all that a poll goes by, but for what a repeat changes.
func (m *member) pollDigest() (sum uint64) {
	for i := range m.alerts {
		if alert := &m.alerts[i]; alert.firing() {
			h := uint64(m.id)
			for _, v := range [...]uint64{
				xxhash.Sum64String(alert.severityValue), uint64(alert.route), uint64(alert.listedBy), uint64(alert.rank()), alert.silenceHash(),
			} {
				h = (h ^ v) * 0x9e3779b97f4a7c15
				h ^= h >> 32
			}
			if sum += h; alert.muted {
				sum += h
			}
		}
	}
	return sum
}

// Note takes in the members of s, which was read whole or with some ids.
func (r *Roster) Note(s *Set, ids []ID, whole bool) {
	if whole || r.members == nil {
		r.members = map[ID]*member{}
	}
	for _, id := range ids {
		delete(r.members, id)
	}
	for _, m := range s.members {
		if m.counted.firing {
			r.members[m.id] = &member{id: m.id, counted: m.counted, alerts: m.alerts}
		}
	}
}

// Matches reports whether the copy has the members that the header of s accounts for.
func (r *Roster) Matches(s *Set) bool {
	var digest uint64
	for _, m := range r.members {
		digest += m.pollDigest()
	}
	return s.sample != nil && s.sample.digest == digest
}

// Affected returns the members that the listings may change. It needs the header alone.
func (r *Roster) Affected(s *Set, listings []Listing, env Env) (ids []ID) {
	for id, m := range r.members {
		if !slices.Equal(s.afterPoll(m, listings, &env), m.alerts) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Missing returns where to look for what the copy has missed: the alerts that
// are listed or sampled and that it lacks, and the sampled ones that have cleared.
func (r *Roster) Missing(s *Set, listings []Listing) (ids []ID) {
	if s.sample == nil {
		return nil
	}
	for _, c := range s.sample.cohorts {
		for _, n := range c.named {
			if m := r.members[n.id]; c.firing != (m != nil) || m != nil && m.counted != c.countKey {
				ids = append(ids, n.id)
			}
		}
	}
	for i := range listings {
		for id := range listings[i].Alerts {
			if r.members[id.member] == nil {
				ids = append(ids, id.member)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
