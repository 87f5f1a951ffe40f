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
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/embedded"
	"github.com/alertgate/alertgate/internal/store/journal"
	"github.com/alertgate/alertgate/internal/store/metered"
	"github.com/alertgate/alertgate/internal/store/redisstore"
	"github.com/alertgate/alertgate/internal/strictyaml"
)

const (
	// A frozen Redis is given up on early enough to page within five seconds.
	redisTimeout    = 2 * time.Second
	embeddedTimeout = 30 * time.Second

	embeddedFile = "alertgate.db"
	journalFile  = "journal.db"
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
	a.generation = s.Generation
	return metered.New(s, redisTimeout, a.registry), nil
}

// openJournal puts the journal on disk only beside Redis: whatever fails the
// embedded store would fail a file next to it too.
func (a *App) openJournal(cfg config.Store) (*journal.Journal, error) {
	if cfg.Redis == nil {
		return journal.Open(context.Background(), nil, a.Logger)
	}
	path := filepath.Join(a.StoragePath, journalFile)
	j, err := a.readJournal(path)
	if !errors.Is(err, embedded.ErrDamaged) {
		return j, err
	}
	// A replica that does not start pages nobody, which is worse than what the file may have held.
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102T150405Z")
	if renameErr := os.Rename(path, aside); renameErr != nil {
		return nil, fmt.Errorf("%w. Remove it, since it cannot be set aside: %w", err, renameErr)
	}
	a.Logger.Error("Starting with an empty journal; whatever the damaged one had not handed over to Redis is lost", "moved_to", aside, "err", err)
	return a.readJournal(path)
}

func (a *App) readJournal(path string) (*journal.Journal, error) {
	disk, err := embedded.Open(path)
	if errors.Is(err, embedded.ErrInUse) {
		return nil, fmt.Errorf("%s is %w: each replica needs a --storage.path of its own for its journal", path, embedded.ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("the journal in --storage.path: %w", err)
	}
	j, err := journal.Open(context.Background(), disk, a.Logger)
	if err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return j, nil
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
