package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// filesPerCap makes each deletion a small share of the history.
const filesPerCap = 16

// recordingName keeps pruning off whatever else is in the directory.
var recordingName = regexp.MustCompile(`^alertgate-[A-Z2-7]{8}-\d{6,}-\d{8}T\d{6}Z\.jsonl$`)

// rotation is one process's series of files. The cap covers the series of other
// replicas and earlier runs too, or each restart would add to it.
type rotation struct {
	dir      string
	maxBytes int64
	series   string
	count    int

	file *os.File // nil between files
	size int64
}

func newRotation(dir string, maxBytes int64) *rotation {
	return &rotation{dir: dir, maxBytes: maxBytes, series: rand.Text()[:8]}
}

func (r *rotation) makeDir() error { return os.MkdirAll(r.dir, 0o700) }

// write buffers nothing, so the directory can be replayed at any time.
func (r *rotation) write(line []byte, at time.Time) error {
	size, fileBytes := int64(len(line)), r.maxBytes/filesPerCap
	if size > r.maxBytes {
		return fmt.Errorf("a webhook of %d bytes is over --record.max-size", size)
	}
	if r.file == nil || r.size+size > fileBytes || r.deleted() {
		if err := r.rotate(at, max(size, fileBytes)); err != nil {
			return err
		}
	}
	if _, err := r.file.Write(line); err != nil {
		// Nothing may follow a torn line, and a full disk must not gather empty files.
		if r.size == 0 {
			_ = os.Remove(r.file.Name())
		}
		return errors.Join(err, r.close())
	}
	r.size += size
	return nil
}

// deleted notices that a person, or a busier replica, has removed the file.
func (r *rotation) deleted() bool {
	_, err := os.Stat(r.file.Name())
	return err != nil
}

func (r *rotation) rotate(at time.Time, room int64) (err error) {
	if err := errors.Join(r.close(), r.makeDir(), r.prune(r.maxBytes-room)); err != nil {
		return err
	}
	r.count++
	name := fmt.Sprintf("alertgate-%s-%06d-%s%s", r.series, r.count, at.UTC().Format("20060102T150405Z"), extension)
	r.file, err = os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

// prune deletes the recordings written longest ago, until keep bytes are left.
func (r *rotation) prune(keep int64) error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var recordings []fs.FileInfo
	var total int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && recordingName.MatchString(entry.Name()) {
			recordings, total = append(recordings, info), total+info.Size()
		}
	}
	slices.SortStableFunc(recordings, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; total > keep; recordings = recordings[1:] {
		if err := os.Remove(filepath.Join(r.dir, recordings[0].Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		total -= recordings[0].Size()
	}
	return nil
}

func (r *rotation) close() error {
	file := r.file
	if r.file, r.size = nil, 0; file == nil {
		return nil
	}
	return file.Close()
}
