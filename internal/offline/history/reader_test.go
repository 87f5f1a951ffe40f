package history

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeHistory(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "h")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadingStopsWithinALineWhenTheContextEnds(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	for _, filler := range []string{"a", "\n"} {
		ctx, cancel := context.WithCancel(t.Context())
		path := writeHistory(t, strings.Repeat(filler, size))
		var read int64
		r, err := open(ctx, path, NewConsole(t.Output()), &read)
		if err != nil {
			t.Fatal(err)
		}
		cancel()
		if _, err := r.next(); !errors.Is(err, context.Canceled) || read == size {
			t.Errorf("%q: got %v after %d bytes", filler, err, read)
		}
		r.close()
	}
}

func TestALineIsSearchedOnce(t *testing.T) {
	t.Parallel()
	var r reader
	if _, token, _ := r.split([]byte("abc"), false); token != nil {
		t.Fatalf("got %q of an unfinished line", token)
	}
	// Only a second search would find the newline that takes the place of b.
	if _, token, _ := r.split([]byte("a\ncd\ne"), false); string(token) != "a\ncd\n" {
		t.Errorf("got %q", token)
	}
}

func BenchmarkReading40MiB(b *testing.B) {
	const size, start = 40 << 20, `{"at":"2026-01-01T00:00:00Z","body":{"alerts":[]}`
	for name, text := range map[string]string{
		"one line":    start + `,"x":"` + strings.Repeat("a", size) + `"}`,
		"blank lines": strings.Repeat("\n", size) + start + "}",
	} {
		b.Run(name, func(b *testing.B) {
			source := Files([]string{writeHistory(b, text)}, NewConsole(b.Output()))
			b.SetBytes(size)
			for b.Loop() {
				for _, err := range source(b.Context()) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
