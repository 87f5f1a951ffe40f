package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged marks a file that is no longer a whole store. Trying again does not help.
var ErrDamaged = errors.New("the file is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// verify checks an existing file before it is opened for writing. That makes bbolt
// walk every page in a goroutine of its own, where a bad one ends the process.
func verify(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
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
		info, err := file.Stat() // the last owner may have written until the lock was ours
		if err != nil {
			return err
		}
		if info.Size() < tx.Size() {
			return damaged("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		pageBytes := int64(db.Info().PageSize)
		w := pageWalk{file: file, pageBytes: uint64(pageBytes), seen: make([]bool, tx.Size()/pageBytes)}
		return w.checkPage(uint64(tx.Cursor().Bucket().RootPage()), nil, nil)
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

// bbolt's file format, version 2. Numbers are in the machine's byte order, and an
// element's offset counts from the element.
//
//	page            id:8 kind:2 elements:2 further pages:4, the elements, their data
//	branch element  offset:4 key length:4 child page:8
//	leaf element    flags:4 offset:4 key length:4 value length:4
//	bucket's value  root page:8 sequence:8, then its only leaf if the root is 0
const (
	pageHeaderBytes   = 16
	elementBytes      = 16
	bucketHeaderBytes = 16

	branchPage = 1
	leafPage   = 2
	bucketFlag = 1
)

var native = binary.NativeEndian

// pageWalk checks that a file's pages form sorted trees. bbolt's own Tx.Check
// trusts the offsets that it finds, and faults on a wrong one.
type pageWalk struct {
	file      io.ReaderAt
	pageBytes uint64
	seen      []bool // by page id
}

// element is a key with a branch's child or a leaf's value.
type element struct {
	key, value []byte
	child      uint64
	isBucket   bool
}

// checkPage checks the tree under a page, whose keys must be at least low and,
// unless high is nil, less than high.
func (w *pageWalk) checkPage(id uint64, low, high []byte) error {
	page, err := w.read(id, 1)
	if err != nil {
		return err
	}
	if native.Uint64(page) != id {
		return damaged("page %d is overwritten", id)
	}
	if further := native.Uint32(page[12:]); further > 0 {
		rest, err := w.read(id+1, uint64(further))
		if err != nil {
			return err
		}
		page = append(page, rest...)
	}
	return w.checkContent(id, page, low, high)
}

func (w *pageWalk) read(first, count uint64) ([]byte, error) {
	total := uint64(len(w.seen))
	if first < 2 || first >= total || count > total-first || slices.Contains(w.seen[first:first+count], true) {
		return nil, damaged("a reference to page %d is wrong", first)
	}
	for i := range count {
		w.seen[first+i] = true
	}
	pages := make([]byte, count*w.pageBytes)
	_, err := w.file.ReadAt(pages, int64(first*w.pageBytes))
	return pages, err
}

func (w *pageWalk) checkContent(id uint64, page, low, high []byte) error {
	elements, kind, ok := parsePage(page)
	if !ok {
		return damaged("page %d is malformed", id)
	}
	for i, e := range elements {
		next := high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		var err error
		switch {
		case bytes.Compare(e.key, low) < 0 || (next != nil && bytes.Compare(e.key, next) >= 0):
			err = damaged("page %d has keys out of order", id)
		case kind == branchPage:
			err = w.checkPage(e.child, e.key, next)
		case e.isBucket:
			err = w.checkBucket(id, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *pageWalk) checkBucket(parent uint64, value []byte) error {
	if len(value) < bucketHeaderBytes {
		return damaged("page %d is malformed", parent)
	}
	if root := native.Uint64(value); root != 0 {
		return w.checkPage(root, nil, nil)
	}
	return w.checkContent(parent, value[bucketHeaderBytes:], nil, nil)
}

// parsePage is not ok unless the page is a branch or a leaf, and holds all that it points at.
func parsePage(page []byte) (elements []element, kind uint16, ok bool) {
	if len(page) < pageHeaderBytes {
		return nil, 0, false
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if (kind != leafPage && (kind != branchPage || count == 0)) || pageHeaderBytes+count*elementBytes > len(page) {
		return nil, 0, false
	}
	elements = make([]element, count)
	for i := range elements {
		e, rest := &elements[i], page[pageHeaderBytes+i*elementBytes:]
		field := func(at int) uint64 { return uint64(native.Uint32(rest[at:])) }
		var offset, keyBytes, valueBytes uint64
		if kind == branchPage {
			offset, keyBytes, e.child = field(0), field(4), native.Uint64(rest[8:])
		} else {
			e.isBucket, offset, keyBytes, valueBytes = field(0)&bucketFlag != 0, field(4), field(8), field(12)
		}
		if keyBytes == 0 || offset+keyBytes+valueBytes > uint64(len(rest)) {
			return nil, 0, false
		}
		e.key, e.value = rest[offset:][:keyBytes], rest[offset+keyBytes:][:valueBytes]
	}
	return elements, kind, true
}
