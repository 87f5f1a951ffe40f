package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Disk holds a journal's files. One that has never been written is empty.
// Replace is never called beside another method for the same file, except Read.
type Disk interface {
	Read(File) ([]byte, error)
	Append(File, []byte) error
	Sync(File) error
	// Replace is atomic and durable.
	Replace(File, []byte) error
	Close() error
}

// ErrInUse means that another process has the folder.
var ErrInUse = errors.New("in use by another process")

// folder is a Disk in a directory, which it keeps locked.
type folder struct {
	dir   *os.File
	files map[File]**os.File // fixed, so that different files can be used at once
}

// OpenFolder creates the directory if need be. If the disk hangs, calls fail after a short wait.
func OpenFolder(path string) (Disk, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, files: map[File]**os.File{}}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s is %w", path, ErrInUse), f.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), f.Close())
	}
	for _, file := range Files {
		opened, err := os.OpenFile(f.path(file), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		f.files[file] = &opened
	}
	if err := dir.Sync(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return newImpatientDisk(f), nil
}

func (f *folder) path(file File) string { return filepath.Join(f.dir.Name(), string(file)) }

func (f *folder) Read(file File) ([]byte, error) { return os.ReadFile(f.path(file)) }
func (f *folder) Sync(file File) error           { return (*f.files[file]).Sync() }

func (f *folder) Append(file File, data []byte) error {
	_, err := (*f.files[file]).Write(data)
	return err
}

func (f *folder) Replace(file File, data []byte) error {
	next, err := os.OpenFile(f.path(file)+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if err = errors.Join(err, next.Sync()); err == nil {
		err = os.Rename(next.Name(), f.path(file))
	}
	if err != nil {
		return errors.Join(err, next.Close(), os.Remove(next.Name()))
	}
	old := *f.files[file]
	*f.files[file] = next
	return errors.Join(old.Close(), f.dir.Sync())
}

func (f *folder) Close() (err error) {
	for _, opened := range f.files {
		err = errors.Join(err, (*opened).Close())
	}
	return errors.Join(err, f.dir.Close())
}
