package record_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Earlier releases wrote the .hex files, which are never written again. The .txt
// file beside each lists the fields that it converts to.
var pinnedFiles = []string{"format1", "extended"}

func readFile(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pinned(t testing.TB, file string) (stored store.Record) {
	t.Helper()
	for line := range strings.FieldsSeq(readFile(t, file+".hex")) {
		nameHex, valueHex, _ := strings.Cut(line, "=")
		name, nameErr := hex.DecodeString(nameHex)
		value, valueErr := hex.DecodeString(valueHex)
		if err := errors.Join(nameErr, valueErr); err != nil {
			t.Fatal(err)
		}
		if len(name) == 0 {
			stored.Head = value
		} else {
			stored.Parts = append(stored.Parts, store.Part{Name: string(name), Value: value})
		}
	}
	return stored
}

func decode(t *testing.T, stored store.Record) *incident.Incident {
	t.Helper()
	inc, err := record.Decode("fp1:0", stored.Head)
	if err == nil {
		err = errors.Join(record.AddParts(inc, stored.Parts)...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return inc
}

// encode writes every loaded part, whether it has changed or not.
func encode(inc *incident.Incident) store.Record {
	v := reflect.ValueOf(inc).Elem()
	loaded, timeline := v.FieldByName("members"), v.FieldByName("timeline")
	for i := range loaded.Len() {
		settable(loaded.Index(i).Elem().FieldByName("dirty")).SetBool(true)
	}
	settable(timeline.FieldByName("unsaved")).SetInt(int64(timeline.FieldByName("earlier").Len()))
	parts, _ := record.Changes(inc)
	return store.Record{Head: record.Header(inc), Parts: parts}
}

func populated() *incident.Incident {
	inc := incident.New("fp1:0")
	fill(reflect.ValueOf(inc).Elem(), new(int64))
	return inc
}

func sameFields(t *testing.T, got, want string) {
	t.Helper()
	report := func(problem, these, those string) {
		others := strings.Split(those, "\n")
		for line := range strings.SplitSeq(these, "\n") {
			if !slices.Contains(others, line) {
				t.Errorf("%s: %s", problem, line)
			}
		}
	}
	report("missing", want, got)
	report("unexpected", got, want)
}

func TestPinnedRecordsConvertAndSurviveFormat2(t *testing.T) {
	for _, file := range pinnedFiles {
		t.Run(file, func(t *testing.T) {
			inc, want := decode(t, pinned(t, file)), readFile(t, file+".txt")
			sameFields(t, describe(inc), want)
			written := encode(inc)
			if written.Head[0] != wire.Format {
				t.Errorf("it is written in format %d", written.Head[0])
			}
			sameFields(t, describe(decode(t, written)), want)
		})
	}
}

// A field that is missing here needs a tag, or a place in notStored.
func TestEveryStoredFieldSurvivesARoundTrip(t *testing.T) {
	inc := populated()
	sameFields(t, describe(decode(t, encode(inc))), describe(inc))
}

func TestALaterReleasesValuesAreNotMisread(t *testing.T) {
	if _, err := record.Decode("fp1:0", []byte{wire.Format + 1}); !errors.Is(err, wire.ErrNewer) {
		t.Errorf("a later format gave %v", err)
	}
	inc := decode(t, store.Record{Head: []byte{wire.Format}, Parts: []store.Part{{Name: "later", Value: []byte("x")}}})
	sameFields(t, describe(inc), "")
}

// values returns the headers and parts of both formats.
func values(t testing.TB) (all [][]byte) {
	for _, stored := range []store.Record{pinned(t, "format1"), pinned(t, "extended"), encode(populated())} {
		all = append(all, stored.Head)
		for _, part := range stored.Parts {
			all = append(all, part.Value)
		}
	}
	return all
}

// readAsAnything reads a value as a header and as each kind of part, and writes what it gets.
func readAsAnything(value []byte) {
	inc, err := record.Decode("fp1:0", value)
	if err != nil {
		inc = incident.New("fp1:0")
	}
	record.AddParts(inc, []store.Part{{Name: "m12345678", Value: value}, {Name: "t1", Value: value}})
	encode(inc)
}

func TestDamagedInputNeverPanics(t *testing.T) {
	for _, value := range values(t) {
		for i := range value {
			readAsAnything(value[:i])
			for _, mask := range []byte{0x01, 0xff} {
				damaged := bytes.Clone(value)
				damaged[i] ^= mask
				readAsAnything(damaged)
			}
		}
	}
}

func TestACutHeaderOfFormat1IsAnError(t *testing.T) {
	for _, file := range pinnedFiles {
		head := pinned(t, file).Head
		if _, err := record.Decode("fp1:0", head[:len(head)-1]); err == nil {
			t.Errorf("%s was read without its last byte", file)
		}
	}
}
