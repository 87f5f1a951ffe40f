package format1_test

import (
	"compress/gzip"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/record/format1"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/embedded"
)

var silent = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// oldJournal has four incidents, and a record that cannot be read.
func oldJournal(t *testing.T) store.Store {
	packed := must(os.Open("../../../server/engine/testdata/format1-extended/journal.db.gz"))
	defer packed.Close()
	path := filepath.Join(t.TempDir(), "journal.db")
	if err := os.WriteFile(path, must(io.ReadAll(must(gzip.NewReader(packed)))), 0o600); err != nil {
		t.Fatal(err)
	}
	old := must(embedded.Open(path))
	t.Cleanup(func() { _ = old.Close() })
	must(old.Commit(t.Context(), []store.Write{{Key: "damaged", Next: 1, Head: []byte("\x01cut"), Enter: []store.Placement{{Index: "records"}}}}))
	return old
}

func TestTakeOverPutsTheReadableIncidentsOnDisk(t *testing.T) {
	disk := journal.NewMemoryDisk()
	if err := format1.TakeOver(t.Context(), must(journal.Open(disk, silent)), oldJournal(t), silent); err != nil {
		t.Fatal(err)
	}
	j := must(journal.Open(disk, silent))
	delivered := j.Pending("fp1:8a43efe084268c000b746e75").Facts
	if len(j.Keys()) != 4 || !delivered.Has(fact.Firing) || len(delivered.Tickets) != 2 {
		t.Errorf("the journal has %v, and of the delivered incident %+v", j.Keys(), delivered)
	}
}

type failingWrites struct{ journal.Disk }

func (failingWrites) Append(journal.File, []byte) error { return errors.New("full") }

type failingSyncs struct{ journal.Disk }

func (failingSyncs) Sync(journal.File) error { return errors.New("broken") }

func TestTakeOverFailsUnlessAllIsOnDisk(t *testing.T) {
	for _, disk := range []journal.Disk{failingWrites{journal.NewMemoryDisk()}, failingSyncs{journal.NewMemoryDisk()}} {
		if format1.TakeOver(t.Context(), must(journal.Open(disk, silent)), oldJournal(t), silent) == nil {
			t.Errorf("no error with %T", disk)
		}
	}
}
