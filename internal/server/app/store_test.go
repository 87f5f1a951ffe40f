package app

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/state/store/embedded"
)

// withTruncated returns an App whose storage path holds a file that was cut short.
func withTruncated(t *testing.T, name string) (a *App, path string, log *bytes.Buffer) {
	t.Helper()
	a, log = &App{}, &bytes.Buffer{}
	a.StoragePath, a.Logger = t.TempDir(), slog.New(slog.NewTextHandler(log, nil))
	path = filepath.Join(a.StoragePath, name)
	s, err := embedded.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	s.Close()
	if err := os.Truncate(path, 2*int64(os.Getpagesize())); err != nil {
		t.Fatal(err)
	}
	return a, path, log
}

func TestADamagedOldJournalIsSetAside(t *testing.T) {
	a, path, log := withTruncated(t, oldJournalFile)
	shared := config.Store{Redis: &config.Redis{}}
	j, err := a.openJournal(shared)
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	j.SetLimit(1 << 20)
	if j.AddPending("a", fact.List{Notes: []fact.Note{{Value: "text"}}}); !j.Saved("a") {
		t.Error("the new journal does not reach the disk")
	}

	if _, err := a.openJournal(shared); err == nil || !strings.Contains(err.Error(), "--storage.path of its own") {
		t.Errorf("a journal in use: got error %v", err)
	}
	if aside, _ := filepath.Glob(path + ".damaged"); len(aside) != 1 || !strings.Contains(log.String(), aside[0]) {
		t.Errorf("set aside %v, and logged %s", aside, log)
	}
}

func TestADamagedStoreIsNamedWithItsRemedy(t *testing.T) {
	a, path, _ := withTruncated(t, embeddedFile)
	if _, err := a.openStore(config.Store{}); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "backup") {
		t.Errorf("got error %v", err)
	}
}
