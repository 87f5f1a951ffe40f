package gate

import (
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
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

const (
	settingsKey = "settings"
	// An outage that ends further ahead is a wrong clock's, and would keep everything open.
	maxClockSkew = time.Minute
)

// settings is what the store remembers of configurations. It is stored as JSON.
type settings struct {
	Versions map[int]definition `json:"versions"`
	// Retention is what the timers of closed incidents were set by.
	Retention time.Duration `json:"retention_ns"`
	// OutageEnd is when a replica last got the store back.
	OutageEnd time.Time `json:"outage_end,omitzero"`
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

func (s settings) contradiction(scheme *fingerprint.Scheme) error {
	return fmt.Errorf("fingerprint.fields are not those that version %d has in the store, so open incidents would be paged again and never closed; set fingerprint.version to %d",
		scheme.Version(), slices.Max(slices.Collect(maps.Keys(s.Versions)))+1)
}

func (g *Gate) updateSettings(ctx context.Context, change func(*settings) (changed bool)) (settings, error) {
	var s settings
	err := store.Update(ctx, g.Ledger.Store, settingsKey, func(head []byte) ([]byte, error) {
		if s = (settings{}); json.Unmarshal(head, &s) != nil || s.Versions == nil {
			s = settings{Versions: map[int]definition{}}
		}
		if !change(&s) {
			return nil, nil
		}
		return overlay(head, s)
	})
	return s, err
}

// overlay writes s over the stored settings, and keeps the keys of later releases.
func overlay(stored []byte, s settings) ([]byte, error) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal(stored, &keys) // of damaged settings nothing is kept
	ours, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(ours, &keys)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(keys)
}

// register stores the fields of cfg's version, unless that has some, and those
// of any version that the store has lost. It returns what the store then holds.
func (g *Gate) register(ctx context.Context, cfg *config.Config) (settings, error) {
	ours := map[int]definition{cfg.Scheme.Version(): {cfg.Scheme.Fields(), cfg.Router.SeverityLabel()}}
	maps.Copy(ours, g.rules.Load().settings.Versions)
	return g.updateSettings(ctx, func(s *settings) bool {
		before := len(s.Versions)
		for version, d := range ours {
			if _, known := s.Versions[version]; !known {
				s.Versions[version] = d
			}
		}
		return len(s.Versions) > before
	})
}

// SyncVersions learns which fingerprint versions still have active incidents,
// and falls back on the stored fields if the configured ones contradict them.
func (g *Gate) SyncVersions(ctx context.Context) error {
	g.configuring.Lock()
	defer g.configuring.Unlock()
	old := g.rules.Load()
	s, err := g.register(ctx, old.config)
	if err != nil {
		return err
	}
	scheme := old.config.Scheme
	if s.contradicts(scheme) {
		if old.scheme == scheme {
			g.logger.Error("Using the stored fingerprint fields", "err", s.contradiction(scheme))
		}
		if scheme, err = s.scheme(scheme.Version()); err != nil {
			return err
		}
	}
	draining, err := g.draining(ctx, s, scheme.Version())
	if err != nil {
		return err
	}
	g.change(func(r *rules) {
		r.settings, r.scheme, r.draining = s, scheme, draining
		if s.OutageEnd.After(r.outageEnd) && s.OutageEnd.Sub(g.now()) < maxClockSkew {
			r.outageEnd = s.OutageEnd
		}
	})
	return nil
}

func (s settings) scheme(version int) (*fingerprint.Scheme, error) {
	return fingerprint.New(version, s.Versions[version].Fields, s.Versions[version].SeverityLabel)
}

// draining returns the other versions that have active incidents. During a
// rollout one of them may be newer than ours.
func (g *Gate) draining(ctx context.Context, s settings, current int) ([]*fingerprint.Scheme, error) {
	var schemes []*fingerprint.Scheme
	for _, version := range slices.Sorted(maps.Keys(s.Versions)) {
		if version == current {
			continue
		}
		active := 0
		for _, l := range g.Ledgers() {
			counts, err := l.Store.Count(ctx, []store.Index{ledger.Active(version)})
			if err != nil {
				return nil, err
			}
			active += counts[0]
		}
		if active > 0 {
			scheme, err := s.scheme(version)
			if err != nil {
				return nil, err
			}
			schemes = append(schemes, scheme)
		}
	}
	return schemes, nil
}

// ActiveIndexes lists the indexes that together hold every active incident.
func (g *Gate) ActiveIndexes() []store.Index {
	r := g.rules.Load()
	indexes := []store.Index{ledger.Active(r.scheme.Version())}
	for _, scheme := range r.draining {
		indexes = append(indexes, ledger.Active(scheme.Version()))
	}
	return indexes
}
