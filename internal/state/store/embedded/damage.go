package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged marks a file that is no longer a whole store. Trying again does not help.
var ErrDamaged = errors.New("the file is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// verify checks an existing file before it is opened for writing, when a bad page would end the process.
func verify(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || info.Size() == 0 || !info.Mode().IsRegular() {
		return err
	}

	// Read-only, bbolt takes the lock and looks at the two meta pages alone.
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockWait})
	switch {
	case err == nil:
	case errors.Is(err, bolterrors.ErrTimeout):
		return err
	case info.Size() < 2*int64(os.Getpagesize()):
		return damaged("it has only %d bytes", info.Size())
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return damaged("its header is unreadable (%v)", err)
	default:
		return err
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		info, err := os.Stat(path) // the last owner may have written until the lock was ours
		if err != nil {
			return err
		}
		if info.Size() < tx.Size() {
			return damaged("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		return checkInChild(path)
	})
}

// guarded runs the work of a transaction. Damage that verify cannot see, or that
// comes later, shows as a panic or a memory fault, which it turns into an error.
func guarded(path string, work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %w", path, damaged("%v", cause))
		}
	}()
	return work()
}
