package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/alertgate/alertgate/receiver"
)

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
