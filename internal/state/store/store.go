// Package store is the contract between alertgate and what keeps its state.
//
// A store holds no policy. It keeps versioned records, each a head and any
// number of named parts, and sorted indexes of their keys. Timers, outboxes and
// lists are all indexes, and an index changes in the same atomic write as its
// record.
package store

import (
	"context"
	"hash/crc64"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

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

	// Queues lists, in order, the queues that have entries, at a cost that does not
	// grow with those that have none.
	Queues(ctx context.Context) ([]Index, error)

	Close() error
}

// QueuePrefix begins the names of the indexes that are queues. commit.lua has it too.
const QueuePrefix = "outbox/"

// IsQueue reports whether Store.Queues keeps track of the index.
func (i Index) IsQueue() bool { return strings.HasPrefix(string(i), QueuePrefix) }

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
	// Large says that the parts are many, so the call may take up to LargeReadTimeout.
	Large bool
}

// LargeReadTimeout bounds a Load with a Large read.
const LargeReadTimeout = 30 * time.Second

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

	// Append adds Head to the end of the head that the record has, instead of replacing that.
	Append bool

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

// NewVersion draws a version for a write.
func NewVersion() Version { return Version(rand.Uint64() | 1) }

// Append returns the write that adds to a record's head, and changes nothing else.
func Append(key string, expect Version, more []byte) Write {
	return Write{Key: key, Expect: expect, Next: expect.After(more), Append: true, Head: more}
}

var versionTable = crc64.MakeTable(crc64.ECMA)

// After is the version that Append gives. It is the same however the bytes are split over
// writes, so a reader can tell whether a record has had nothing but those since it was at v.
func (v Version) After(appended []byte) Version {
	return Version(crc64.Update(uint64(v), versionTable, appended))
}

// HeadAfter is the head that the write leaves, where there was one before.
func (w *Write) HeadAfter(before []byte) []byte {
	if w.Append {
		return slices.Concat(before, w.Head)
	}
	return w.Head
}

// Get returns a record's head, or nil if it is absent or damaged.
func Get(ctx context.Context, s Store, key string) ([]byte, error) {
	records, err := s.Load(ctx, []Read{{Key: key}})
	if err != nil {
		return nil, err
	}
	return records[0].Head, nil
}

// Update replaces a record's head with what change makes of it, and starts over
// if someone else was quicker. If change returns nil, nothing is written. A damaged
// record is taken for an absent one.
func Update(ctx context.Context, s Store, key string, change func(head []byte) ([]byte, error)) error {
	for ctx.Err() == nil {
		records, err := s.Load(ctx, []Read{{Key: key}})
		if err != nil {
			return err
		}
		head, err := change(records[0].Head)
		if head == nil || err != nil {
			return err
		}
		applied, err := s.Commit(ctx, []Write{{Key: key, Expect: records[0].Version, Next: NewVersion(), Head: head}})
		if err != nil || applied[0] {
			return err
		}
	}
	return ctx.Err()
}

// Walk calls visit with each page of a query, until the entries run out.
func Walk(ctx context.Context, s Store, query Query, visit func([]Entry) error) error {
	for {
		pages, err := s.Range(ctx, []Query{query})
		if err != nil || len(pages[0]) == 0 {
			return err
		}
		page := pages[0]
		if err := visit(page); err != nil || len(page) < query.Limit {
			return err
		}
		query.After = &page[len(page)-1]
	}
}

// CountOne returns the number of entries in one index.
func CountOne(ctx context.Context, s Store, index Index) (int, error) {
	counts, err := s.Count(ctx, []Index{index})
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}
