package config

import (
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

const (
	defaultMaxBodyBytes    = 64 << 20
	defaultMaxDrops        = 100_000
	defaultMaxMembers      = 20_000
	defaultMaxJournalBytes = 64 << 20
)

// Limits bounds what requests, incidents and an outage may cost.
type Limits struct {
	MaxBodyBytes int64
	// MaxInflightBytes bounds all the bodies being handled at one time.
	MaxInflightBytes int64
	// MaxMembers is how many members an incident tracks one by one.
	MaxMembers      int
	MaxJournalBytes int
	// MaxDrops is how many dropped fingerprints are listed.
	MaxDrops int
}

func readLimits(v strictyaml.Value) Limits {
	b := v.Block()
	defer b.RefuseUnknown()
	body, inflight := b.Get("max_body_bytes").PositiveInt(defaultMaxBodyBytes), b.Get("max_inflight_bytes")
	limits := Limits{
		MaxBodyBytes:     int64(body),
		MaxInflightBytes: int64(inflight.PositiveInt(4 * max(body, defaultMaxBodyBytes))),
		MaxMembers:       b.Get("max_members").PositiveInt(defaultMaxMembers),
		MaxDrops:         b.Get("max_drops").PositiveInt(defaultMaxDrops),
		MaxJournalBytes:  b.Get("max_journal_bytes").PositiveInt(defaultMaxJournalBytes),
	}
	if limits.MaxInflightBytes < limits.MaxBodyBytes {
		inflight.Errorf("is below max_body_bytes (%d), so the largest bodies could never be taken; raise it, or lower that", body)
	}
	return limits
}
