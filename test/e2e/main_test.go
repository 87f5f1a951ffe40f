// Package e2e tests the built binary as its users run it.
package e2e

import (
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// wantDecision checks that a reply is about one incident, and returns its fingerprint.
func wantDecision(t *testing.T, reply rig.Reply, decision string) string {
	t.Helper()
	if len(reply.Invalid) > 0 || len(reply.Incidents) != 1 || reply.Incidents[0].Decision != decision {
		t.Fatalf("the reply is %+v, want one incident, %s", reply, decision)
	}
	return reply.Incidents[0].Fingerprint
}
