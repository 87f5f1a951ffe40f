package engine_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

const (
	auditRule  = "audit: {destinations: [chat]}\n"
	divertRule = "audit: {window: 10h, reentries: 1, destinations: [chat], divert: true}\n"
)

// episode has a warning page and clear, and lets its cooldown run out.
func (r *replica) episode() {
	r.t.Helper()
	a := r.alert("a", "warning")
	r.fire(a)
	r.expect(time.Second, "pager open warning")
	r.resolve(a)
	r.expect(resolveAfter+time.Second, "pager close resolved")
	r.skip(9 * time.Hour)
}

// reenter has an open warning start again, which pages nobody. It is sent twice,
// as by a pair of Alertmanagers.
func (r *replica) reenter(times int) {
	r.t.Helper()
	for range times {
		r.pass(time.Second)
		r.decides(r.alert("a", "warning"), incident.DecisionSuppressed)
		r.decides(r.alert("a", "warning"), incident.DecisionSuppressed)
	}
}

func TestTheThirdReentryIsFlaggedThoughTheIncidentClosedForDays(t *testing.T) {
	r := hygienic(t, auditRule)
	start := r.now
	for range 3 {
		r.episode()
		r.skip(4 * day)
	}
	r.expectEntries(ledger.Audits, 0)
	flagged := r.stored(r.fire(r.alert("a", "warning")).Fingerprint).Reentries.Flagged
	equal(t, "re-entries", flagged.Reentries, 3)
	equal(t, "start", flagged.Start, start)
	equal(t, "flagged at", flagged.FlaggedAt, r.now)
	r.expect(time.Second, "pager open warning", "chat notice warning")
	r.expectEntries(ledger.Audits, 1)
}

func TestSuppressedReentriesCountAndAreAnnouncedOnceAWindow(t *testing.T) {
	r := hygienic(t, "audit: {window: 10m, destinations: [chat]}")
	fp := r.fire(r.alert("a", "warning")).Fingerprint
	r.reenter(2)
	r.expect(time.Second, "pager open warning")
	r.reenter(1)
	r.expect(time.Second, "chat notice warning")
	r.reenter(4)
	r.expect(time.Second)
	equal(t, "re-entries", r.stored(fp).Reentries.Flagged.Reentries, 7)

	r.skip(10 * time.Minute)
	r.reenter(3) // the first starts the new window
	r.expect(time.Second)
	r.reenter(1)
	r.expect(time.Second, "chat notice warning")
}

func TestANewMemberOrSeverityIsNoReentry(t *testing.T) {
	r := hygienic(t, auditRule)
	fp := r.fire(r.alert("a", "warning")).Fingerprint
	r.pass(time.Second)
	r.fire(r.alert("b", "warning"))
	r.fire(r.alert("a", "critical"))
	equal(t, "re-entries", r.stored(fp).Reentries.Current.Reentries, 0)
}

func TestEntriesDuringOutagesCount(t *testing.T) {
	r := hygienic(t, auditRule)
	for reentries := range 4 {
		r.stopStore()
		fp := r.fire(r.alert("a", "warning")).Fingerprint
		r.startStore()
		r.pass(3 * time.Second)
		equal(t, "re-entries", r.stored(fp).Reentries.Current.Reentries, reentries)
	}
	r.expectEntries(ledger.Audits, 1)
}

func diverted(t *testing.T) *replica {
	t.Helper()
	r := hygienic(t, divertRule)
	r.episode()
	r.decides(r.alert("a", "warning"), incident.DecisionOpened)
	r.expect(time.Second, "chat open warning", "chat notice warning")
	equal(t, "alerts named", len(r.sent[len(r.sent)-2].Alerts), 1)
	return r
}

func TestADivertedIncident(t *testing.T) {
	t.Run("closes where it opened", func(t *testing.T) {
		r := diverted(t)
		r.resolve(r.alert("a", "warning"))
		r.expect(time.Minute, "chat close resolved")
	})
	t.Run("pages once it is critical", func(t *testing.T) {
		r := diverted(t)
		r.fire(r.alert("a", "critical"))
		r.expect(time.Second, "pager open critical", "chat close escalated")
	})
	t.Run("pages when the window ends", func(t *testing.T) {
		r := diverted(t)
		r.skip(time.Hour)
		r.expect(time.Minute, "pager open warning", "chat close moved")
	})
	t.Run("pages when the audit is removed", func(t *testing.T) {
		r := diverted(t)
		r.must(r.reload(hygieneBase))
		r.expect(time.Minute, "pager open warning", "chat close resolved")
	})
	t.Run("pages when its entry is deleted", func(t *testing.T) {
		r := diverted(t)
		r.unlist(r.sent[0].Fingerprint, incident.Audits)
		r.expect(time.Minute, "pager open warning", "chat close moved")
	})
}

func TestACriticalIsNeverDiverted(t *testing.T) {
	r := hygienic(t, divertRule)
	r.episode()
	r.fire(r.alert("a", "critical"))
	r.expect(time.Minute, "pager open critical", "chat notice warning")
}
