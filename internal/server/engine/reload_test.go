package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/testing/faulty"

	"github.com/alertgate/alertgate/internal/core/incident"
)

var (
	otherFields = edited("[alertname]", "[[alertname, instance]]")
	nextVersion = edited("[alertname]", "[[alertname, instance]]", "version: 1", "version: 2")
)

func TestOtherFieldsUnderAKnownVersionAreRefusedAtReload(t *testing.T) {
	for name, storeIs := range map[string]func(*cluster){"with the store": (*cluster).startStore, "without": (*cluster).stopStore} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			r := c.add(baseConfig)
			before := r.Rules.Config()
			storeIs(c)
			if err := r.reload(otherFields); err == nil || !strings.Contains(err.Error(), "set fingerprint.version to 2") {
				t.Errorf("error %v, want one with the remedy", err)
			}
			if r.Rules.Config() != before {
				t.Error("the refused configuration is in force")
			}
		})
	}
}

func TestOtherFieldsUnderAKnownVersionYieldToTheStoredOnesAtStart(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	r.restart(otherFields)
	r.fire(a)
	c.expect(time.Second)
	r.resolve(a)
	c.expectClosing()
}

func TestANewVersionCausesNoBurstAndNoOrphan(t *testing.T) {
	for name, upgrade := range map[string]func(*replica){
		"reload":  func(r *replica) { r.must(r.reload(nextVersion)) },
		"restart": func(r *replica) { r.restart(nextVersion) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			r := c.add(baseConfig)
			a := r.opened()
			upgrade(r)
			r.fire(a)
			c.expect(time.Minute)
			r.resolve(a)
			c.expectClosing()
			if v := r.fire(c.alert("a", "warning")); v.Fingerprint.Version() != 2 {
				t.Errorf("once closed it fires as %s, want version 2", v.Fingerprint)
			}
		})
	}
}

func TestDuringARolloutAnOldReplicaFollowsTheNewVersionsIncidents(t *testing.T) {
	c := newCluster(t)
	old, upgraded := c.add(baseConfig), c.add(nextVersion)
	a := upgraded.opened()
	old.fire(a)
	c.expect(time.Second)
	old.resolve(a)
	c.expectClosing()
}

func TestUnderANewVersionANewMemberStartsAnIncidentOfItsOwn(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	r.opened()
	c.must(r.reload(nextVersion))
	r.fire(c.alert("b", "warning"))
	c.expect(time.Second, "pager open warning", "chat open warning")
	c.expectPagerKeys(2)
}

func TestARenamedDestinationKeepsItsIncidents(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.must(r.reload(edited("pager,", "oncall,")))
	r.fire(a)
	c.expect(time.Minute)
	r.resolve(a)
	c.expect(time.Minute, "oncall close resolved", "chat close resolved message2")
	c.expectPagerKeys(1)
}

func TestARekeyedDestinationIsTriggeredAnewAndShowsTheOrphan(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.must(r.reload(edited("routing_key: 0", "routing_key: f")))
	c.expect(time.Second, "pager open warning")
	c.expect(2*time.Minute, "pager remind warning") // the echo of a key that changed direction
	r.expectOrphan("pager")
	r.resolve(a)
	c.expectClosing()
}

func TestARemovedDestinationShowsTheOrphanAndTheOthersGoOn(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.must(r.reload(edited("[pager, chat]", "[chat]", "  - {name: pager", "# ")))
	c.expect(time.Second)
	r.expectOrphan("pager")
	r.resolve(a)
	c.expect(time.Minute, "chat close resolved message2")
}

func (r *replica) expectOrphan(destination string) {
	r.t.Helper()
	inc, err := r.View.ReadWhole(r.t.Context(), r.sent[0].Fingerprint)
	r.must(err)
	if len(inc.Losses) != 1 || inc.Losses[0].Kind != incident.Orphaned || inc.Losses[0].Destination != destination {
		r.t.Errorf("losses %+v, want one orphan at %s", inc.Losses, destination)
	}
}

func TestAMemberThatFlapsStaysWithItsIncidentUnderANewVersion(t *testing.T) {
	c := newCluster(t)
	r := c.add(edited("max_hold: 30s", "max_hold: 0s"))
	earlier := c.alert("a", "critical")
	r.fire(earlier)
	r.resolve(earlier)
	c.pass(time.Minute)
	a := c.alert("a", "warning")
	r.fire(a)
	c.must(r.reload(nextVersion))
	r.resolve(a)
	if v := r.fire(c.alert("a", "warning")); v.Fingerprint.Version() != 1 {
		t.Errorf("it fires as %s, beside its open incident of version 1", v.Fingerprint)
	}
}

func TestALogThatBecomesAWebhookIsToldAndLeavesNoOrphan(t *testing.T) {
	c := newCluster(t)
	r := c.add("route: {destinations: [out]}\ndestinations: [{name: out, log: {}}]")
	fp := r.fire(c.alert("a", "warning")).Fingerprint
	c.expect(time.Second, "out open warning")

	cfg, _ := c.parse("route: {destinations: [out]}\ndestinations: [{name: out, webhook: {url: 'http://127.0.0.1:1'}}]")
	c.must(r.Versions.Configure(t.Context(), cfg, map[string]inforce.DestinationState{"out": {Place: "webhook"}}))
	c.expect(time.Second, "out open warning")
	inc, err := r.View.ReadWhole(t.Context(), fp)
	if c.must(err); len(inc.Losses) > 0 {
		t.Errorf("losses %+v, want none", inc.Losses)
	}
}

func TestBuiltInFieldsNeverContradictTheStore(t *testing.T) {
	const written = "fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}]}"
	for next, wantVersion := range map[string]int{"": 3, "fingerprint: {version: 2}": 2} {
		c := newCluster(t)
		r := c.add(edited("version: 1", "version: 2"))
		a := r.opened()
		r.restart(edited(written, next))
		c.must(r.reload(edited(written, next)))
		r.fire(a)
		c.expect(time.Second)
		if got := r.Rules.Load().Scheme.Version(); got != wantVersion || r.metric("alertgate_fingerprint_fields_mismatch") != 0 {
			t.Errorf("%q runs as version %d, want %d and no mismatch", next, got, wantVersion)
		}
		r.resolve(a)
		c.expectClosing()
	}
}

func TestANewMemberJoinsAnOlderIncidentThatIsTheSameProblemByBothVersions(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a, b := r.opened(), r.alert("b", "warning")
	c.must(r.reload(edited("[alertname]", "[[alertname, team]]", "version: 1", "version: 2")))
	r.fire(b)
	c.expect(time.Second)
	r.resolve(a)
	r.resolve(b)
	c.expectClosing()
}

func TestAResolveReachesAVersionThatOnlyACutOffReplicaStillUses(t *testing.T) {
	c := newCluster(t)
	cutOff, other := c.add(baseConfig), c.add(baseConfig)
	c.pass(time.Second)
	cutOff.link.Set(faulty.Faults{Fail: 1})
	c.must(other.reload(nextVersion))
	c.pass(time.Minute)
	a := c.alert("a", "critical")
	cutOff.fire(a)
	c.expectOpenKeys(time.Second, 1)
	other.resolve(a)

	cutOff.link.Set(faulty.Faults{})
	c.expectOpenKeys(2*resolveAfter, 0)
	equal(t, "the version of its return", other.fire(c.alert("a", "critical")).Fingerprint.Version(), 2)
}
