package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files reads JSON Lines, plain or gzipped, and merges the files by time. A
// directory stands for its *.jsonl and *.jsonl.gz. A file is open only from its
// first entry to its last.
func Files(paths []string, observer Observer) Source {
	return sourceOf(observer, func(ctx context.Context, emit func(Entry) bool) error {
		files, err := list(paths)
		if err != nil {
			return err
		}
		m := merger{observer: observer}
		defer m.close()
		for _, f := range files {
			if err := m.add(ctx, f); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
		err = m.run(ctx, emit)
		return cmp.Or(ctx.Err(), err) // a line that was interrupted is not at fault
	})
}

type file struct {
	path string
	info os.FileInfo
}

// list names each file once, however often it was given.
func list(paths []string) ([]file, error) {
	var files []file
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			info, err := os.Stat(name)
			if err != nil {
				return nil, err
			}
			if !info.Mode().IsRegular() {
				return nil, fmt.Errorf("%s is not a regular file; history is read more than once, so save it to one", name)
			}
			if !slices.ContainsFunc(files, func(f file) bool { return os.SameFile(f.info, info) }) {
				files = append(files, file{name, info})
			}
		}
	}
	return files, nil
}

func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz"), extension) {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%s holds no *.jsonl or *.jsonl.gz files", path)
	}
	return names, nil
}

// merger yields the earliest entry among its files.
type merger struct {
	observer    Observer
	queue       []cursor // the earliest last
	read, total int64    // bytes
}

type cursor struct {
	path   string
	next   Entry   // only its time, until the file is open
	reader *reader // nil until then
}

// add looks at when a file begins, and closes it again.
func (m *merger) add(ctx context.Context, f file) error {
	r, err := open(ctx, f.path, m.observer, new(int64))
	if err != nil {
		return err
	}
	defer r.close()
	first, err := r.next()
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	m.total += f.info.Size()
	m.enqueue(cursor{path: f.path, next: Entry{At: first.At}})
	return nil
}

// enqueue breaks ties by path, so that a series of files keeps its order.
func (m *merger) enqueue(c cursor) {
	i, _ := slices.BinarySearchFunc(m.queue, c, func(a, b cursor) int {
		if order := b.next.At.Compare(a.next.At); order != 0 {
			return order
		}
		return strings.Compare(b.path, a.path)
	})
	m.queue = slices.Insert(m.queue, i, c)
}

func (m *merger) run(ctx context.Context, emit func(Entry) bool) (err error) {
	for len(m.queue) > 0 && ctx.Err() == nil {
		c := &m.queue[len(m.queue)-1]
		if c.reader == nil {
			if c.reader, err = open(ctx, c.path, m.observer, &m.read); err != nil {
				return err
			}
		} else if !emit(c.next) {
			return nil
		}
		if c.next, err = c.reader.next(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		advanced := *c
		if m.queue = m.queue[:len(m.queue)-1]; err == nil {
			m.enqueue(advanced)
		} else {
			advanced.reader.close()
		}
		m.observer.Progress(min(float64(m.read)/float64(m.total), .99)) // a live file grows
	}
	return ctx.Err()
}

func (m *merger) close() {
	for _, c := range m.queue {
		if c.reader != nil {
			c.reader.close()
		}
	}
}
