package config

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

func readLimits(v value) Limits {
	b := v.block()
	defer b.refuseUnknown()
	body, inflight := b.get("max_body_bytes").positiveInt(defaultMaxBodyBytes), b.get("max_inflight_bytes")
	limits := Limits{
		MaxBodyBytes:     int64(body),
		MaxInflightBytes: int64(inflight.positiveInt(4 * max(body, defaultMaxBodyBytes))),
		MaxMembers:       b.get("max_members").positiveInt(defaultMaxMembers),
		MaxDrops:         b.get("max_drops").positiveInt(defaultMaxDrops),
		MaxJournalBytes:  b.get("max_journal_bytes").positiveInt(defaultMaxJournalBytes),
	}
	if limits.MaxInflightBytes < limits.MaxBodyBytes {
		inflight.errorf("is below max_body_bytes (%d), so the largest bodies could never be taken; raise it, or lower that", body)
	}
	return limits
}
