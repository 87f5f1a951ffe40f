package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
)

func (c *cluster) head(key string) string {
	head, err := store.Get(c.t.Context(), c.store, key)
	c.must(err)
	return string(head)
}

func (c *cluster) overwrite(key, head string) {
	c.must(store.Update(c.t.Context(), c.store, key, func([]byte) ([]byte, error) { return []byte(head), nil }))
}

// makeNewer raises the format of a record, and returns its header.
func (c *cluster) makeNewer(fp fingerprint.Fingerprint) string {
	head := "\x63" + c.head(string(fp))[1:]
	c.overwrite(string(fp), head)
	return head
}

func TestANewerRecordIsLeftAloneAndRunFromTheJournal(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	fp := r.fire(a).Fingerprint
	head := c.makeNewer(fp)
	c.expect(3 * time.Second)

	r.decides(a, incident.DecisionOpened)
	c.expect(time.Second, "pager open warning", "chat open warning")
	r.restart(baseConfig)
	r.decides(a, incident.DecisionSuppressed)
	r.resolve(a)
	c.expectClosing()

	c.pass(time.Hour + time.Minute)
	equal(t, "the newer record", c.head(string(fp)), head)
	equal(t, "incidents in the journal", r.journal.Len(), 0)
	equal(t, "store up", r.Failover.StoreUp(), true)
}

func TestWhatAnOutageOpenedStillClosesIfTheStoresRecordIsNewer(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	head := "\x63newer"
	fp := r.Rules.Config().Scheme.Of(a.Labels)
	c.overwrite(string(fp), head)
	c.stopStore()
	r.opened()
	r.resolve(a)
	c.startStore()
	c.expectClosing()
	equal(t, "the newer record", c.head(string(fp)), head)
}

func TestANewerRecordInTheJournalSilencesNothing(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	c.stopStore()
	c.must(store.Update(t.Context(), r.journal, string(r.Rules.Config().Scheme.Of(a.Labels)), func([]byte) ([]byte, error) { return []byte("\x63"), nil }))
	r.opened()
}

func TestEachDestinationHearsThatItsNotificationWasLostWithADamagedRecord(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	fp := r.fire(a).Fingerprint
	c.overwrite(string(fp), "\x01cut")
	c.expect(time.Second, "pager notice critical", "chat notice critical")
	equal(t, "loss", r.stored(fp).Losses[0].Kind, incident.Unreadable)
	r.decides(a, incident.DecisionOpened)
}

func TestSettingsKeepTheKeysOfALaterRelease(t *testing.T) {
	c := newCluster(t)
	c.overwrite(settingsKey, `{"later":{"a":1}}`)
	c.add(baseConfig)
	if got := c.head(settingsKey); !strings.Contains(got, `"later":{"a":1}`) || !strings.Contains(got, `"versions"`) {
		t.Errorf("got %s", got)
	}
}

func TestAFailedReadForMetricsOrTheAPIIsNoOutage(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.stopStore()
	_, stockErr := r.Totals(t.Context())
	_, noiseErr := r.Noise.Stats(t.Context())
	_, readErr := r.View.ReadWhole(t.Context(), "fp1:0")
	equal(t, "all failed", stockErr != nil && noiseErr != nil && readErr != nil, true)
	equal(t, "store up", r.Failover.StoreUp(), true)
}
