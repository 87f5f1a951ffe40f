package history

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 256 << 20
	gzipMagic    = "\x1f\x8b"
)

// reader reads one file.
type reader struct {
	path     string
	file     *os.File
	lines    *bufio.Scanner
	line     int
	latest   time.Time
	observer Observer

	warnedOfOrder, warnedOfInvalid bool
}

// open adds to *read the bytes that it takes from the disk.
func open(path string, observer Observer, read *int64) (*reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, file: file, observer: observer}
	raw := bufio.NewReaderSize(countingReader{file, read}, 64<<10)
	var text io.Reader = raw
	if magic, _ := raw.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		if text, err = gzip.NewReader(raw); err != nil {
			r.close()
			return nil, fmt.Errorf("%s: read the gzip header: %w", path, err)
		}
	}
	r.lines = bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	r.lines.Buffer(nil, maxLineBytes)
	return r, nil
}

func (r *reader) close() { _ = r.file.Close() } // nothing was written

// next returns io.EOF after the last entry.
func (r *reader) next() (Entry, error) {
	text := r.nextLine()
	if text == nil {
		return Entry{}, r.end(false)
	}
	entry, err := decodeLine(text)
	if err != nil {
		err = fmt.Errorf("%s:%d: %w", r.path, r.line, err)
		if line := r.line; cutShort(text) && r.nextLine() == nil {
			r.line = line
			return Entry{}, r.end(true)
		}
		return Entry{}, err
	}

	if invalid := entry.Payload.Invalid; len(invalid) > 0 && !r.warnedOfInvalid {
		r.warnedOfInvalid = true
		r.warn(invalid[0].Reason + "; such alerts are skipped, as they are when they arrive")
	}
	if entry.At.Before(r.latest) {
		if !r.warnedOfOrder {
			r.warnedOfOrder = true
			r.warn(fmt.Sprintf("time runs back by %s; such lines count as arriving with the one before, so sort the file by \"at\"", r.latest.Sub(entry.At)))
		}
		entry.At = r.latest
	}
	r.latest = entry.At
	return entry, nil
}

// nextLine skips blank lines, and returns nil at the end.
func (r *reader) nextLine() []byte {
	for r.lines.Scan() {
		r.line++
		// A power cut can leave zeros where the last write should be.
		if text := bytes.Trim(r.lines.Bytes(), " \t\r\x00\ufeff"); len(text) > 0 {
			return text
		}
	}
	return nil
}

func (r *reader) end(torn bool) error {
	switch err := r.lines.Err(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.warn("the gzip data is cut short here; the rest is skipped")
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is over %d MiB", r.path, r.line+1, maxLineBytes>>20)
	case err != nil:
		return fmt.Errorf("%s:%d: %w", r.path, r.line+1, err)
	case torn:
		r.warn("the last line is torn, and is skipped")
	}
	return io.EOF
}

func (r *reader) warn(text string) { r.observer.Warn(fmt.Sprintf("%s:%d: %s", r.path, r.line, text)) }

type countingReader struct {
	io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += int64(n)
	return n, err
}
