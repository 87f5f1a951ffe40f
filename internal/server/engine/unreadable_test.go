package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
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

func TestANewerRecordIsLeftAloneAndRunInTheScratchStore(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	fp := r.fire(a).Fingerprint
	head := c.makeNewer(fp)
	c.expect(3 * time.Second)

	r.decides(a, incident.DecisionOpened)
	c.expect(time.Second, "pager open warning", "chat open warning")
	r.restart(baseConfig)
	r.fire(a)
	r.resolve(a)
	c.expectWoken(time.Minute, "Down warning")
	c.expectOpenKeys(0, 1)
	equal(t, "the newer record", c.head(string(fp)), head)
	equal(t, "store up", r.Stores.StoreUp(), true)
}

func TestWhatAnOutageOpenedWaitsUntilTheStoresRecordCanBeRead(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	head := "\x63newer"
	fp := r.Rules.Config().Scheme.Of(a.Labels)
	c.overwrite(string(fp), head)
	c.stopStore()
	r.opened()
	r.resolve(a)
	c.startStore()
	c.expect(time.Minute)
	equal(t, "the newer record", c.head(string(fp)), head)
	zoneOf(c).lose(fp)
	c.expectClosing()
}

func TestTheJournalBringsBackThePageOfADamagedRecord(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	fp := r.fire(c.alert("a", "warning")).Fingerprint
	c.overwrite(string(fp), "\x01cut")
	c.expect(settleTime+moment, "pager open warning", "chat open warning")
	equal(t, "loss", r.stored(fp).Losses[0].Kind, incident.Unreadable)
}

func TestEachDestinationHearsThatItsNotificationWasLostWithADamagedRecord(t *testing.T) {
	c := newCluster(t)
	r, a := c.add(baseConfig), c.alert("a", "warning")
	fp := r.fire(a).Fingerprint
	r.kill()
	c.overwrite(string(fp), "\x01cut")
	r = c.add(baseConfig)
	c.expect(settleTime+moment, "pager notice critical", "chat notice critical")
	equal(t, "loss", r.stored(fp).Losses[0].Kind, incident.Unreadable)
	r.decides(a, incident.DecisionOpened)
}

func TestAFailedReadForMetricsOrTheAPIIsNoOutage(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.stopStore()
	_, stockErr := r.Totals(t.Context())
	_, noiseErr := r.Noise.Stats(t.Context())
	_, readErr := r.View.ReadWhole(t.Context(), "fp1:0")
	equal(t, "all failed", stockErr != nil && noiseErr != nil && readErr != nil, true)
	equal(t, "store up", r.Stores.StoreUp(), true)
}

func TestAStoreInAHigherFormatIsRefused(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	c.must(r.Versions.CheckFormat(t.Context()))
	c.overwrite(settingsKey, `{"format":99}`)
	if err := r.Versions.CheckFormat(t.Context()); err == nil || !strings.Contains(err.Error(), "restore a backup") {
		t.Errorf("error %v, want one with the remedy", err)
	}
	c.stopStore()
	c.must(r.Versions.CheckFormat(t.Context()))
}
