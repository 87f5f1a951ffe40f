// Package embedded is a store in one bbolt file, for a single replica.
package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/alertgate/alertgate/internal/state/store"
)

const (
	// lockWait lets a process that is just exiting release the file.
	lockWait = 500 * time.Millisecond

	// mapBytes is address space, not memory. Reads stall while the map grows.
	mapBytes = min(4<<30, math.MaxInt/8)
)

// ErrInUse marks a file that another process has open.
var ErrInUse = errors.New("in use by another process")

// Store implements [store.Store].
type Store struct {
	db   *bolt.DB
	path string

	calls     chan *call
	closing   chan struct{}
	closeOnce sync.Once
	committer sync.WaitGroup

	// unsynced is set, by the committer alone, after a commit has failed: the
	// file may show writes that are not on disk.
	unsynced bool
}

// Open opens the store in the file at path, creating it and its folder if need be.
// A damaged file is left as it is, and gives ErrDamaged.
func Open(path string) (*Store, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the store's folder: %w", err)
	}
	db, err := openVerified(path)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is %w: stop it, choose another path, or use Redis to share state", path, ErrInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := errors.Join(db.Update(prepare), syncDir(dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	s := &Store{db: db, path: path, calls: make(chan *call), closing: make(chan struct{})}
	s.committer.Go(s.commitGroups)
	return s, nil
}

func openVerified(path string) (*bolt.DB, error) {
	if err := verify(path); err != nil {
		return nil, err
	}
	return bolt.Open(path, 0o600, &bolt.Options{
		Timeout:         lockWait,
		InitialMmapSize: mapBytes,
		// The list of free pages is rebuilt on opening, not written by each commit.
		NoFreelistSync: true,
		FreelistType:   bolt.FreelistMapType,
	})
}

// prepare lays out a new file, and checks the format of an old one.
func prepare(tx *bolt.Tx) error {
	if name, _ := tx.Cursor().First(); name != nil {
		return checkFormat(tx)
	}
	for _, name := range [][]byte{metaBucket, recordsBucket, indexesBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(format)))
}

func checkFormat(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return damaged("it is not an alertgate store")
	}
	switch found, _ := strconv.Atoi(string(meta.Get(formatKey))); {
	case found > format:
		return fmt.Errorf("it has format %d and this release reads format %d: run the newer release that wrote it", found, format)
	case found != format || tx.Bucket(recordsBucket) == nil || tx.Bucket(indexesBucket) == nil:
		return damaged("its layout is incomplete")
	}
	return nil
}

// syncDir makes a new file's name as durable as its content.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Close waits for the transaction in progress, then releases the file.
func (s *Store) Close() error {
	s.closeOnce.Do(func() { close(s.closing) })
	s.committer.Wait()
	return s.db.Close()
}

// format numbers the layout below. Numbers in it are 8 bytes, big-endian.
//
//	meta     "format"               -> the format, in decimal
//	records  len(key) key 'h'       -> version, head
//	         len(key) key 'i' index -> the key's score in that index
//	         len(key) key 'p' name  -> the part's value
//	indexes  index / score key      -> nothing
//
// A record's rows are neighbours, so a small one is read and written as one page.
// Each index is a nested bucket, whose sequence number is its size.
const format = 1

var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	indexesBucket = []byte("indexes")
	formatKey     = []byte("format")
)

type rowKind byte

const (
	headRow  rowKind = 'h'
	scoreRow rowKind = 'i'
	partRow  rowKind = 'p'
)

const numberBytes = 8

func rowKey(key string, kind rowKind, name string) []byte {
	row := make([]byte, 0, binary.MaxVarintLen16+len(key)+1+len(name))
	row = binary.AppendUvarint(row, uint64(len(key)))
	row = append(row, key...)
	row = append(row, byte(kind))
	return append(row, name...)
}

// partRows yields the row keys and values of a record's parts.
func partRows(records *bolt.Bucket, key string) iter.Seq2[[]byte, []byte] {
	return func(yield func(row, value []byte) bool) {
		prefix := rowKey(key, partRow, "")
		c := records.Cursor()
		for row, value := c.Seek(prefix); bytes.HasPrefix(row, prefix); row, value = c.Next() {
			if !yield(row, value) {
				return
			}
		}
	}
}

func encodeHead(version store.Version, head []byte) []byte {
	value := make([]byte, 0, numberBytes+len(head))
	return append(binary.BigEndian.AppendUint64(value, uint64(version)), head...)
}

func decodeHead(value []byte) (store.Version, []byte) {
	if value == nil {
		return store.Absent, nil
	}
	if len(value) < numberBytes || binary.BigEndian.Uint64(value) == uint64(store.Absent) {
		return store.Unreadable, nil
	}
	return store.Version(binary.BigEndian.Uint64(value)), value[numberBytes:]
}

func encodeEntry(e store.Entry) []byte {
	row := make([]byte, 0, numberBytes+len(e.Key))
	return append(binary.BigEndian.AppendUint64(row, uint64(e.Score)), e.Key...)
}

func decodeEntry(row []byte) store.Entry {
	return store.Entry{Key: string(row[numberBytes:]), Score: decodeScore(row)}
}

func decodeScore(value []byte) store.Score {
	return store.Score(binary.BigEndian.Uint64(value))
}
