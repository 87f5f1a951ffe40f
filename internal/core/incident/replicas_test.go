package incident

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

func TestCopiesThatWereStoredApartBecomeOneMemberAndClose(t *testing.T) {
	router := routing.New(routing.Config{Root: routing.Route{Destinations: []string{"pager"}, Policy: routing.DefaultPolicy()}})
	env := &Env{Router: router, Destinations: map[string]Destination{"pager": {}}, MaxMembers: 10, Retention: time.Hour}
	inc, now := New("fp"), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	copyFrom := func(replica model.LabelValue, resolved bool) members.Alert {
		return members.NewAlert(&receiver.Alert{Resolved: resolved, Labels: model.LabelSet{"alertname": "Down", "prometheus_replica": replica}}, "", router)
	}
	post := func(alerts ...members.Alert) []Queued {
		now = now.Add(time.Minute)
		return Step(inc, Alerts{Alerts: alerts, Fields: func() []fingerprint.Value { return nil }}, env, now).Queued
	}
	apart := []members.Alert{copyFrom("0", false), copyFrom("1", false)}
	for i := range apart {
		id := apart[i].MemberIDs()[1]
		apart[i] = members.NewAlert(&receiver.Alert{Labels: model.LabelSet{"alertname": "Down"}}, "", router)
		apart[i].Member = id
	}
	if post(apart...); inc.Firing() != 2 {
		t.Fatalf("%d members are stored, want 2", inc.Firing())
	}
	for range 10 {
		if queued := post(copyFrom("0", false)); len(queued) > 0 {
			t.Fatalf("a repeat sent %v", queued)
		}
	}
	if post(copyFrom("1", true)); inc.Firing() != 1 || inc.Stored() != 1 {
		t.Errorf("%d of %d members fire, want 1 of 1", inc.Firing(), inc.Stored())
	}
	if post(copyFrom("0", true)); inc.State() != StateRecovering {
		t.Errorf("it is %s after both resolves", inc.State())
	}
}
