package alertmanager

import (
	"testing"

	"github.com/alertgate/alertgate/internal/output/message"
)

func TestAMutedAlertSaysWhoSilencedIt(t *testing.T) {
	run(t, onlyA, func(w *world) {
		expect := func(silences, state, want string) {
			w.Helper()
			w.change("a", func(f *fake) { f.silences = silences })
			w.after(2, state)
			inc := w.incident()
			if got := message.SilenceOf(inc.Members(w.engine.Rules.Env())...); got.By+got.Comment != want || inc.Muted() != (state != "open") {
				w.Errorf("got %+v and muted %t, want %q and %s", got, inc.Muted(), want, state)
			}
		}
		w.fire("http://a", "a")
		w.list("a", "critical", "suppressed")
		expect("", "open muted", "")
		w.change("a", func(f *fake) {
			if f.silencesAsked != 0 {
				w.Error("silences were asked for, though the alert is only inhibited")
			}
		})

		const byAda = `[{"id": "s0", "createdBy": "Eve", "endsAt": "2031-01-01T00:00:00Z"},
			{"id": "s1", "createdBy": "Ada", "comment": ", disks", "endsAt": "2030-01-01T01:00:00.123+01:00"}]`
		expect(byAda, "open muted", "Ada, disks")
		writes := w.writes.Load()
		if expect(byAda, "open muted", "Ada, disks"); w.writes.Load() != writes {
			w.Error("a silence that has not changed was written again")
		}
		expect("not JSON", "open muted", "Ada, disks")
		expect(`[{"id": "s1", "createdBy": "Grace", "endsAt": "2030-01-02T00:00:00Z"}]`, "open muted", "Grace")
		w.list("a", "critical", "active")
		expect(byAda, "open", "")
	})
}
