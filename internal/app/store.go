package app

import (
	"fmt"
	"path/filepath"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/embedded"
	"github.com/alertgate/alertgate/internal/store/metered"
	"github.com/alertgate/alertgate/internal/store/redisstore"
)

const (
	// A frozen Redis is given up on early enough to page within five seconds.
	redisTimeout    = 2 * time.Second
	embeddedTimeout = 30 * time.Second

	embeddedFile = "alertgate.db"
)

func (a *App) openStore(cfg config.Store) (store.Store, error) {
	if cfg.Redis == nil {
		s, err := embedded.Open(filepath.Join(a.StoragePath, embeddedFile))
		if err != nil {
			return nil, err
		}
		return metered.New(s, embeddedTimeout, a.registry), nil
	}
	s, err := a.openRedis(cfg.Redis)
	if err != nil {
		return nil, fmt.Errorf("store.redis: %w", err)
	}
	return metered.New(s, redisTimeout, a.registry), nil
}

func (a *App) openRedis(cfg *config.Redis) (*redisstore.Store, error) {
	opts := redisstore.Options{Username: cfg.Username, KeyPrefix: cfg.KeyPrefix, Logger: a.Logger}
	var err error
	if opts.URL, err = cfg.URL.Read(); err != nil {
		return nil, err
	}
	if cfg.Password.IsSet() {
		opts.Password = cfg.Password.Read
	}
	if cfg.TLS != nil {
		if opts.TLS, err = commoncfg.NewTLSConfig(cfg.TLS); err != nil {
			return nil, err
		}
	}
	return redisstore.New(opts)
}
