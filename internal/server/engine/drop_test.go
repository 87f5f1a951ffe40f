package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

func TestADropSparesTheOtherAlertsOfItsFingerprint(t *testing.T) {
	r := hygienic(t, dropRules)
	fp := r.decides(r.alert("noise", "critical"), incident.DecisionDropped)
	equal(t, "tag", r.stored(fp).Drop.Tag, "NOISE")
	r.expect(time.Minute)
	r.fire(r.alert("a", "warning"))
	r.expect(time.Second, "pager open warning")
	equal(t, "alerts named", len(r.sent[0].Alerts), 1)
}

func TestAPermanentDropLastsUntilItIsDeleted(t *testing.T) {
	r := hygienic(t, dropRules)
	fp := r.decides(r.alert("banned", "warning"), incident.DecisionDropped)
	r.skip(3650 * day)
	r.restart(hygieneBase)
	r.expectEntries(ledger.Drops, 1)
	r.decides(r.alert("a", "critical"), incident.DecisionDropped)

	r.unlist(fp, incident.Drops)
	r.expectEntries(ledger.Drops, 0)
	r.fire(r.alert("a", "critical"))
	r.expect(time.Second, "pager open critical")
}

func TestAPermanentDropComesBeforeFirstSeen(t *testing.T) {
	r := hygienic(t, dropRules+errorKind)
	r.fire(r.named("AppError", "instance", "banned"))
	r.decides(r.appError("boom"), incident.DecisionDropped)
	r.expect(time.Second)
}

func TestAFullListStillDropsButListsNoMore(t *testing.T) {
	r := hygienic(t, dropRules+"limits: {max_drops: 2}")
	for i := range 4 {
		r.decides(r.named(word(i), "instance", "banned"), incident.DecisionDropped)
	}
	r.expectEntries(ledger.Drops, 2)
	r.decides(r.named(word(0)), incident.DecisionDropped)
	r.decides(r.named(word(3)), incident.DecisionOpened)
}

func TestAResolveReachesAnIncidentOlderThanTheRule(t *testing.T) {
	for name, rules := range map[string]string{
		"drop":       strings.Replace(dropRules, "noise", "a", 1),
		"permanent":  strings.Replace(dropRules, "banned", "a", 1),
		"first seen": errorKind,
	} {
		for when, outage := range map[string]bool{"": false, " during an outage": true} {
			t.Run(name+when, func(t *testing.T) {
				r := hygienic(t, "")
				a := r.appError("boom")
				r.fire(a)
				r.expect(time.Second, "pager open warning")
				r.must(r.reload(hygieneBase + rules))
				if outage {
					r.stopStore()
				}
				r.resolve(a)
				r.startStore()
				r.expect(resolveAfter+3*time.Second, "pager close resolved")
			})
		}
	}
}

func TestDropsDuringAnOutageAreListedAfterIt(t *testing.T) {
	r := hygienic(t, dropRules)
	r.stopStore()
	r.decides(r.alert("banned", "critical"), incident.DecisionDropped)
	r.restart(hygieneBase + dropRules)
	r.decides(r.alert("a", "critical"), incident.DecisionDropped)
	r.fire(r.named("Other"))
	r.expect(time.Second, "pager open warning")

	r.startStore()
	r.expect(15 * time.Second)
	r.expectEntries(ledger.Drops, 1)
	r.decides(r.alert("a", "critical"), incident.DecisionDropped)
}
