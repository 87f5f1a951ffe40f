package e2e

import (
	"fmt"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestIncidentsFromATerminal(t *testing.T) {
	t.Parallel()
	const config = "destinations: [{name: chat, log: {}}]\nroute: {destinations: [chat]}\n"
	r := rig.Start(t, config)
	for n, team := range []string{"red", "blue", "red", "blue"} {
		r.Post(rig.Firing("DiskFull", "warning", rig.Labels{"team": team, "service": fmt.Sprint("s", n)}))
	}
	odd := r.Post(rig.Firing("Odd\x1b[2J\u009b\u202e", "critical", rig.Labels{"team": "green"})).Incidents[0].Fingerprint
	r.Reload(config + "auth: {read_token: read-0123456789abcdef, admin_token: admin-0123456789abcdef}")
	binary := rig.Binary(t)
	testscript.Run(t, testscript.Params{Files: []string{"testdata/incidents.txtar"}, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "ALERTGATE="+binary, "URL="+r.URL, "ODD="+odd, "USER=ada")
		return nil
	}})
}
