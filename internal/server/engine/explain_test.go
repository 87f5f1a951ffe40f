package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/offline/explain"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/receiver"
)

func (r *replica) trial(a receiver.Alert) explain.Trial {
	r.t.Helper()
	trial, err := explain.Try(r.t.Context(), r.Engine, explain.Alert{Labels: a.Labels, Annotations: a.Annotations})
	r.must(err)
	return trial
}

func TestATrialForetellsTheWebhook(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	foretell := func(a receiver.Alert, want incident.Decision, notifications int) {
		t.Helper()
		r.trial(a) // would spoil the next one, if it left a trace
		trial, verdict := r.trial(a), r.fire(a)
		if got := trial.Verdicts[0].Decision; got != want || verdict.Decision != want || len(trial.Notifications) != notifications {
			t.Errorf("foretold %s with %d notifications and then was %s; want %s with %d", got, len(trial.Notifications), verdict.Decision, want, notifications)
		}
		if len(trial.Entries) == 0 || trial.Entries[len(trial.Entries)-1].Event() != string(want) {
			t.Errorf("%s is accounted for by %+v", want, trial.Entries)
		}
	}
	warning, critical := c.alert("a", "warning"), c.alert("a", "critical")
	foretell(warning, incident.DecisionOpened, 2)
	foretell(warning, incident.DecisionSuppressed, 0)
	foretell(warning, incident.DecisionSuppressed, 0)
	foretell(critical, incident.DecisionEscalated, 2)
	r.resolve(warning)
	r.resolve(critical)
	c.pass(2 * resolveAfter)
	again := c.alert("a", "warning")
	foretell(again, incident.DecisionHeld, 0)
	c.pass(time.Second)
	foretell(again, incident.DecisionHeld, 0)
}

func TestATrialFollowsAMemberToItsOldVersion(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	r.must(r.reload(nextVersion))
	if trial := r.trial(a); !trial.Draining || trial.Identity.Fingerprint != r.fire(a).Fingerprint {
		t.Errorf("the member is tried as %s", trial.Identity.Fingerprint)
	}
	if trial := r.trial(c.alert("b", "warning")); trial.Draining || trial.Identity.Fingerprint.Version() != 2 {
		t.Errorf("a new member is tried as %s", trial.Identity.Fingerprint)
	}
}

func TestATrialWithoutTheStoreDoesAsTheReplicaWould(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.opened()
	c.stopStore()
	if r.trial(a); !r.Stores.StoreUp() {
		t.Error("the trial declared an outage")
	}
	worse := r.alert("z", "critical")
	for _, alert := range append(slices.Repeat([]receiver.Alert{a}, 2), worse, worse) {
		trial := r.trial(alert)
		got, want := trial.Verdicts[0], r.fire(alert)
		if trial.StateKnown || !trial.OnJournal || got.Fingerprint != want.Fingerprint || got.Decision != want.Decision {
			t.Errorf("got %+v, want %+v from the journal", trial, want)
		}
	}
}
