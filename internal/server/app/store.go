package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/record/format1"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/embedded"
	"github.com/alertgate/alertgate/internal/state/store/metered"
	"github.com/alertgate/alertgate/internal/state/store/redisstore"
)

const (
	// A frozen Redis is given up on early enough to page within five seconds.
	redisTimeout    = 2 * time.Second
	embeddedTimeout = 30 * time.Second

	embeddedFile = "alertgate.db"
	// oldJournalFile is the journal in format 1.
	oldJournalFile = "journal.db"
)

func (a *App) openStore(cfg config.Store) (store.Store, error) {
	if cfg.Redis == nil {
		s, err := embedded.Open(filepath.Join(a.StoragePath, embeddedFile))
		if errors.Is(err, embedded.ErrDamaged) {
			return nil, fmt.Errorf("%w. Put a backup in its place, or move it away to start empty: "+
				"what still fires then opens again at Alertmanager's next repeat", err)
		}
		if err != nil {
			return nil, err
		}
		return metered.New(s, embeddedTimeout, a.registry), nil
	}
	s, err := a.openRedis(cfg.Redis)
	if err != nil {
		return nil, fmt.Errorf("store.redis: %w", err)
	}
	a.losses = s.Losses
	return metered.New(s, redisTimeout, a.registry), nil
}

// openJournal puts the journal on disk only beside Redis: whatever fails the
// embedded store would fail a file next to it too.
func (a *App) openJournal(cfg config.Store) (*journal.Journal, error) {
	if cfg.Redis == nil {
		return journal.Open(nil, a.Logger)
	}
	disk, err := journal.OpenFolder(a.StoragePath)
	if errors.Is(err, journal.ErrInUse) {
		return nil, fmt.Errorf("%w: each replica needs a --storage.path of its own for its journal", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the journal in --storage.path: %w", err)
	}
	j, err := journal.Open(disk, a.Logger)
	if err == nil {
		err = a.takeOverOldJournal(j)
	}
	if err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return j, nil
}

func (a *App) takeOverOldJournal(j *journal.Journal) error {
	path := filepath.Join(a.StoragePath, oldJournalFile)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	old, err := embedded.Open(path)
	if err == nil {
		err = errors.Join(format1.TakeOver(context.Background(), j, old, a.Logger), old.Close())
	}
	switch {
	case err == nil:
		return os.Remove(path)
	case errors.Is(err, embedded.ErrDamaged):
		// A replica that does not start pages nobody, which is worse than what the file may have held.
		a.Logger.Error("Setting a damaged journal aside; whatever it had not handed over to Redis is lost", "moved_to", path+".damaged", "err", err)
		return os.Rename(path, path+".damaged")
	}
	return fmt.Errorf("take over %s: %w", path, err)
}

func (a *App) closeStores() error { return errors.Join(a.store.Close(), a.journal.Close()) }

func (a *App) openRedis(cfg *config.Redis) (*redisstore.Store, error) {
	opts := redisstore.Options{
		Cluster: cfg.Cluster, Username: cfg.Username, Password: readerOf(cfg.Password), KeyPrefix: cfg.KeyPrefix, Logger: a.Logger,
	}
	if cfg.URL.IsSet() {
		var err error
		if opts.URL, err = cfg.URL.Read(); err != nil {
			return nil, err
		}
	}
	if s := cfg.Sentinel; s != nil {
		opts.Sentinel = &redisstore.Sentinel{
			Addresses: s.Addresses, MasterName: s.MasterName, DB: s.DB, Username: s.Username, Password: readerOf(s.Password),
		}
	}
	if cfg.TLS != nil {
		opts.TLS = func() (*tls.Config, error) { return commoncfg.NewTLSConfig(cfg.TLS) }
	}
	return redisstore.New(opts)
}

// readerOf returns nil for a secret that is not set.
func readerOf(secret strictyaml.Secret) func() (string, error) {
	if !secret.IsSet() {
		return nil
	}
	return secret.Read
}
