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

// Store implements [store.Store].
type Store struct {
	db *bolt.DB

	calls     chan *call
	closing   chan struct{}
	closeOnce sync.Once
	committer sync.WaitGroup

	// unsynced is set, by the committer alone, after a commit has failed: the
	// file may show writes that are not on disk.
	unsynced bool
}

// Open opens the store in the file at path, creating it and its folder if need be.
func Open(path string) (*Store, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the store's folder: %w", err)
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout:         lockWait,
		InitialMmapSize: mapBytes,
		// The list of free pages is rebuilt on opening, not written by each commit.
		NoFreelistSync: true,
		FreelistType:   bolt.FreelistMapType,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process: stop it, choose another path, or use Redis to share state", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := errors.Join(db.Update(prepare), syncDir(dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	s := &Store{db: db, calls: make(chan *call), closing: make(chan struct{})}
	s.committer.Go(s.commitGroups)
	return s, nil
}

// prepare lays out a new file, and checks the format of an old one.
func prepare(tx *bolt.Tx) error {
	if meta := tx.Bucket(metaBucket); meta != nil {
		if found := string(meta.Get(formatKey)); found != strconv.Itoa(format) {
			return fmt.Errorf("it has format %q and this release reads format %d: run the newer release that wrote it", found, format)
		}
		return nil
	}
	if name, _ := tx.Cursor().First(); name != nil {
		return errors.New("it is not an alertgate store")
	}
	for _, name := range [][]byte{metaBucket, recordsBucket, indexesBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(format)))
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
