package replay_test

import (
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

func TestClosingsThatAreNotSentAreNotCounted(t *testing.T) {
	cfg, err := config.Parse([]byte("route: {destinations: [quiet]}\ndestinations: [{name: quiet, log: {}, send_resolved: false}]"), "c.yml", "")
	if err != nil {
		t.Fatal(err)
	}
	r := run(t, story("0s +a", "20m -a", "30h +a", "31h -a"), cfg, nil)
	if r.Counts != (replay.Counts{Opened: 2}) {
		t.Error(r.Text(""))
	}
}
