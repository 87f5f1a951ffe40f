package versions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	settingsKey = "settings"
	// A replica with a fast clock stores an outage end in the future. Past this
	// limit it is ignored, or no incident would close until then.
	maxClockSkew = time.Minute
)

// settings is what the store remembers of configurations. It is stored as JSON.
type settings struct {
	// Format is the highest that a replica has written. Format 1 had no such key.
	Format int `json:"format,omitzero"`
	// Born is when the store was last found empty. Format 1 did not record it.
	Born     time.Time          `json:"born,omitzero"`
	Versions map[int]definition `json:"versions"`
	// Retention is what the timers of closed incidents were set by.
	Retention time.Duration `json:"retention_ns"`
	Routes    routes        `json:"routes,omitzero"`
	// OutageEnd is when a replica last got the store back.
	OutageEnd time.Time `json:"outage_end,omitzero"`
	// Loss is when a replica last found that the store had lost something.
	Loss time.Time `json:"loss,omitzero"`
}

// definition is all that a version's fingerprints depend on.
type definition struct {
	Fields        []fingerprint.Field `json:"fields"`
	SeverityLabel model.LabelName     `json:"severity_label"`
}

func (s settings) contradicts(scheme *fingerprint.Scheme) bool {
	known, ok := s.Versions[scheme.Version()]
	return ok && !reflect.DeepEqual(known.Fields, scheme.Fields())
}

// schemeFor returns the configured scheme. Where that names no fields, the user cannot mend a
// contradiction, so a written version keeps its stored fields and the built-in ones take a free one.
func (s settings) schemeFor(cfg *config.Config) (*fingerprint.Scheme, error) {
	switch {
	case cfg.SchemeWritten.Fields || !s.contradicts(cfg.Scheme):
		return cfg.Scheme, nil
	case cfg.SchemeWritten.Version:
		return s.scheme(cfg.Scheme.Version())
	}
	for version := cfg.Scheme.Version() + 1; ; version++ {
		scheme, err := fingerprint.New(version, cfg.Scheme.Fields(), cfg.Router.SeverityLabel())
		if err != nil || !s.contradicts(scheme) {
			return scheme, err
		}
	}
}

func (s settings) contradiction(scheme *fingerprint.Scheme) error {
	return fmt.Errorf("fingerprint.fields are not those that version %d has in the store, so open incidents would be paged again and never closed; set fingerprint.version to %d",
		scheme.Version(), slices.Max(slices.Collect(maps.Keys(s.Versions)))+1)
}

func (t *Tracker) updateSettings(ctx context.Context, change func(*settings) (changed bool)) (settings, error) {
	var s settings
	err := store.Update(ctx, t.stores.Ledger.Store, settingsKey, func(head []byte) ([]byte, error) {
		if s = (settings{}); json.Unmarshal(head, &s) != nil || s.Versions == nil {
			s = settings{Format: wire.Format, Born: t.now(), Versions: map[int]definition{}}
		}
		if !change(&s) {
			return nil, nil
		}
		return json.Marshal(s)
	})
	return s, err
}

// CheckFormat refuses a store that a later release has written in a higher format. One that is away is no error.
func (t *Tracker) CheckFormat(ctx context.Context) error {
	var s settings
	if head, _ := store.Get(ctx, t.stores.Ledger.Store, settingsKey); json.Unmarshal(head, &s) == nil && s.Format > wire.Format {
		return fmt.Errorf("the store is in format %d, and this release reads up to %d; run the later release, or restore a backup", s.Format, wire.Format)
	}
	return nil
}

// upgradeFormat rewrites the records of format 1 that have something to send, since the store
// may not list their queues. The others are converted when they are next written.
func (t *Tracker) upgradeFormat(ctx context.Context) error {
	if t.settings.Load().Format >= wire.Format {
		return nil
	}
	for _, d := range t.rules.Config().Destinations {
		if err := t.stores.Ledger.Reconcile(ctx, ledger.Backlog(d.Name)); err != nil {
			return err
		}
	}
	_, err := t.updateSettings(ctx, func(s *settings) bool {
		s.Format = max(s.Format, wire.Format)
		return true
	})
	return err
}

// register stores the fields of cfg's version, unless that has some, and those
// of any version that the store has lost. It returns what the store then holds.
func (t *Tracker) register(ctx context.Context, cfg *config.Config) (settings, error) {
	return t.updateSettings(ctx, func(s *settings) bool {
		before := len(s.Versions)
		for version, d := range t.settings.Load().Versions {
			if _, known := s.Versions[version]; !known {
				s.Versions[version] = d
			}
		}
		if scheme, err := s.schemeFor(cfg); err == nil && s.Versions[scheme.Version()].Fields == nil {
			s.Versions[scheme.Version()] = definition{scheme.Fields(), cfg.Router.SeverityLabel()}
		}
		return len(s.Versions) > before
	})
}

func (s settings) scheme(version int) (*fingerprint.Scheme, error) {
	return fingerprint.New(version, s.Versions[version].Fields, s.Versions[version].SeverityLabel)
}

// ShareOutageEnd tells the other replicas, and those yet to start, that an outage ends now.
// Unless loss is zero, they also replay their journals.
func (t *Tracker) ShareOutageEnd(ctx context.Context, loss time.Time) error {
	_, err := t.updateSettings(ctx, func(s *settings) bool {
		s.OutageEnd, s.Loss = t.now(), cmp.Or(loss, s.Loss)
		return true
	})
	return err
}
