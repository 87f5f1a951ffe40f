// Package embedded is a store in one bbolt file, for a single replica.
package embedded

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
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
