package noise

import (
	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
)

// These bound the check's time and memory, whatever the alerts say.
const (
	maxAlertsCompared    = 8 // of one incident in one payload
	maxIncidentsCompared = 10_000
	maxFindingsLogged    = 1000
)

// comparisons remembers, for the incidents that this replica has heard of
// lately, enough to compare their next alerts without reading the store.
type comparisons map[fingerprint.Fingerprint]*comparison

type comparison struct {
	values hygiene.IdentityValues
	first  members.ID // its repeats need no comparing
}

// compare notes in the tally where the alerts differ from others of their incident.
func (c comparisons) compare(fp fingerprint.Fingerprint, alerts []members.Alert, t *hygiene.Tally) {
	n := min(len(alerts), maxAlertsCompared)
	known := c[fp]
	for i := range n {
		a := &alerts[i*(len(alerts)-1)/max(n-1, 1)] // evenly, from the first to the last
		if a.Resolved || a.Drop != nil || known != nil && known.first == a.Member {
			continue
		}
		if known == nil {
			if len(c) >= maxIncidentsCompared {
				clear(c)
			}
			known = &comparison{first: a.Member}
			c[fp] = known
		}
		known.values.Compare(a.Labels, t)
	}
}

// reportTooCoarse logs each finding once. The caller holds m.mu.
func (m *Monitor) reportTooCoarse(found []hygiene.TooCoarse) {
	rules := map[string]bool{}
	for _, finding := range found {
		rules[finding.Rule] = true
		if !m.loggedTooCoarse[finding] && len(m.loggedTooCoarse) < maxFindingsLogged {
			m.loggedTooCoarse[finding] = true
			m.logger.Warn("The fingerprint may be too coarse for a rule: alerts of one incident differ in a label that looks like identity",
				"rule", finding.Rule, "label", finding.Label)
		}
	}
	m.tooCoarseRules.Set(float64(len(rules)))
}
