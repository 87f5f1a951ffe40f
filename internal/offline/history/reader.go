package history

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/alertgate/alertgate/receiver"
)

const (
	maxLineBytes = 256 << 20
	gzipMagic    = "\x1f\x8b"
	// blank includes zeros, which a power cut can leave where the last write should be.
	blank = " \t\r\n\x00"
)

// reader reads one file.
type reader struct {
	path     string
	file     *os.File
	lines    *bufio.Scanner
	line     int
	searched int // bytes of the unfinished line that hold no newline
	latest   time.Time
	observer Observer

	warnedOfOrder, warnedOfInvalid bool
}

// open adds to *read the bytes that it takes from the disk. Reading fails once ctx ends.
func open(ctx context.Context, path string, observer Observer, read *int64) (*reader, error) {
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
	r.lines = bufio.NewScanner(contextReader{ctx, transform.NewReader(text, unicode.BOMOverride(transform.Nop))})
	r.lines.Buffer(nil, maxLineBytes)
	r.lines.Split(r.split)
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
		if text := bytes.Trim(r.lines.Bytes(), blank+"\ufeff"); len(text) > 0 {
			return text
		}
	}
	return nil
}

// split is a bufio.SplitFunc that counts lines, and skips blank ones in bulk. It goes on
// where it left off, since bufio.ScanLines would search a long line again after each read.
func (r *reader) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	text := bytes.TrimLeft(data, blank)
	skipped := len(data) - len(text)
	r.line += bytes.Count(data[:skipped], []byte("\n"))
	if i := bytes.IndexByte(text[r.searched:], '\n'); i >= 0 {
		text = text[:r.searched+i+1]
	} else if !atEOF || len(text) == 0 {
		r.searched = len(text)
		return skipped, nil, nil
	}
	r.line, r.searched = r.line+1, 0
	return skipped + len(text), text, nil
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

type contextReader struct {
	ctx  context.Context
	text io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.text.Read(p)
}

type countingReader struct {
	io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += int64(n)
	return n, err
}

const (
	extension = ".jsonl"
	wantLine  = `want {"at": RFC 3339 time, "body": webhook} on each line`
)

func encodeLine(line *bytes.Buffer, at time.Time, body []byte) error {
	fmt.Fprintf(line, `{"at":%q,"body":`, at.UTC().Format(time.RFC3339Nano))
	err := json.Compact(line, bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))))
	line.WriteString("}\n")
	return err
}

func decodeLine(line []byte) (entry Entry, err error) {
	var at, body jx.Raw
	d := jx.DecodeBytes(line)
	err = d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch {
		case bytes.EqualFold(key, []byte("at")):
			at, err = d.Raw()
		case bytes.EqualFold(key, []byte("body")):
			body, err = d.Raw()
		default:
			err = d.Skip()
		}
		return err
	})
	switch {
	case err != nil || d.Next() != jx.Invalid || !errors.Is(d.Skip(), io.EOF):
		return Entry{}, errors.New("not one JSON object; " + wantLine)
	case at == nil:
		return Entry{}, errors.New(`no "at"; ` + wantLine)
	case body == nil:
		return Entry{}, errors.New(`no "body"; ` + wantLine)
	}

	at = bytes.TrimSpace(at)
	stamp, _ := jx.DecodeBytes(at).Str() // anything else fails as a time
	// RFC 3339 allows lower case, and a space for the T.
	stamp = strings.ToUpper(strings.Replace(stamp, " ", "T", 1))
	if entry.At, err = time.Parse(time.RFC3339, stamp); err != nil || entry.At.Unix() < 0 {
		return Entry{}, fmt.Errorf(`"at" is %.40q; want an RFC 3339 time since 1970, such as 2026-01-31T09:00:00Z`, bytes.Trim(at, `"`))
	}
	entry.At = entry.At.UTC()
	entry.Payload, err = receiver.Decode(body)
	entry.Payload.ResolveExpired(entry.At)
	return entry, err
}

// cutShort reports whether line is the beginning of a JSON object, and no more.
func cutShort(line []byte) bool {
	return line[0] == '{' && errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
