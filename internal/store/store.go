// Package store is the contract between alertgate and what keeps its state.
//
// A store holds no policy. It keeps versioned records, each a head and any
// number of named parts, and sorted indexes of their keys. Timers, outboxes and
// lists are all indexes, and an index changes in the same atomic write as its
// record.
package store

import "context"

// Store is safe for concurrent use. Each call takes a batch and answers in the
// same order. Callers do not modify the bytes that they pass or receive.
type Store interface {
	// Load reads each record atomically. An absent one has Version Absent.
	// A damaged one is no error: see Record.Damaged.
	Load(ctx context.Context, reads []Read) ([]Record, error)

	// Commit applies each write atomically and on its own, and reports which
	// took effect. What it reports is durable. After an error any of the writes
	// may have been applied; passing them again applies none twice.
	Commit(ctx context.Context, writes []Write) ([]bool, error)

	// Range lists index entries by score, then by key.
	Range(ctx context.Context, queries []Query) ([][]Entry, error)

	// Count returns the number of entries in each index.
	Count(ctx context.Context, indexes []Index) ([]int, error)

	Close() error
}

// Version names one state of a record. Writers draw it at random instead of
// counting, so that a store which lost writes cannot reach an old version again
// with other content.
type Version uint64

// Absent is the version of a record that does not exist.
const Absent Version = 0

// Unreadable is the version of a damaged record. NewVersion never draws it.
const Unreadable Version = 1 << 63

// Read asks for a record's head and some of its parts.
type Read struct {
	Key      string
	Parts    []string
	AllParts bool
}

// Record holds those of the requested parts that exist, in no particular order.
type Record struct {
	Version Version
	Head    []byte
	Parts   []Part

	// Damaged says why what is at the key is not a record. There is then no head
	// and no part, and Version is Unreadable. A write that expects that version
	// replaces whatever is there.
	Damaged error
}

// DamagedRecord is what Load returns for a key that holds something unreadable.
func DamagedRecord(cause error) Record { return Record{Version: Unreadable, Damaged: cause} }

// Part is a piece of a record that is read and written on its own. Its name is
// any 2 to 64 bytes, and its value is not empty.
type Part struct {
	Name  string
	Value []byte
}

// Write changes one record if its version is still Expect. A record that is
// already at Next counts as written, which is what makes a retry safe.
type Write struct {
	Key          string
	Expect, Next Version

	// Delete removes the record with all its parts; only Leave is read beside
	// it. Deleting an absent record succeeds, whatever Expect is.
	Delete bool

	Head   []byte
	Put    []Part
	Remove []string

	Enter []Placement // adds the key to an index, or moves it there
	Leave []Index     // never one that Enter names
}

// Index names a sorted set of record keys. The name is any non-empty text.
type Index string

// Score orders an index. It lies between 0 and MaxScore.
type Score int64

// MaxScore is the largest integer that a Redis score holds exactly.
const MaxScore Score = 1<<53 - 1

// Placement is a record's position in an index.
type Placement struct {
	Index Index
	Score Score
}

// Entry is one key in an index.
type Entry struct {
	Key   string
	Score Score
}

// Query selects up to Limit entries with Min <= score <= Max.
type Query struct {
	Index      Index
	Min, Max   Score
	Limit      int
	Descending bool

	// After continues a listing: only entries that follow it in the query's
	// order are returned. It need not be in the index any more.
	After *Entry
}
