package versions

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/outage"
)

// A replica that starts during an outage must send a resolve to the version
// that its alert fired under, so the journal has the versions that are in use.

// noteEvery is well within the time for which the journal keeps a fact.
const noteEvery = 5 * time.Minute

func (t *Tracker) noteVersions(s settings, before *inforce.Rules) {
	r, now := t.rules.Load(), t.now()
	if r.Scheme.Version() == before.Scheme.Version() && len(r.Draining) == len(before.Draining) && now.Sub(t.notedAt) < noteEvery {
		return
	}
	inUse := settings{Versions: map[int]definition{}}
	for _, scheme := range append(slices.Clip(r.Draining), r.Scheme) {
		inUse.Versions[scheme.Version()] = definition{scheme.Fields(), cmp.Or(s.Versions[scheme.Version()].SeverityLabel, r.Config.Router.SeverityLabel())}
	}
	value, _ := json.Marshal(inUse) // it has nothing that cannot be encoded
	t.stores.Note(outage.Versions, fact.List{Notes: []fact.Note{{Subject: fact.Subject{Kind: fact.Versions}, At: now, Value: string(value)}}}, true)
	t.notedAt = now
}

// Recall takes the versions from the journal, unless the store has been read.
func (t *Tracker) Recall(facts fact.List) {
	t.configuring.Lock()
	defer t.configuring.Unlock()
	var s settings
	if t.settings.Load().Versions != nil || len(facts.Notes) == 0 || json.Unmarshal([]byte(facts.Notes[0].Value), &s) != nil {
		return
	}
	t.rules.Change(func(r *inforce.Rules) {
		if scheme, err := s.schemeFor(r.Config); err == nil {
			r.Scheme = scheme
		}
		for _, version := range slices.Sorted(maps.Keys(s.Versions)) {
			if scheme, err := s.scheme(version); err == nil && version != r.Scheme.Version() {
				r.Draining = append(slices.Clip(r.Draining), scheme)
			}
		}
	})
	t.settings.Store(&s)
}
