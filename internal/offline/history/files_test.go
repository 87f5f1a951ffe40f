package history_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/offline/history"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func webhook(name string) string {
	return fmt.Sprintf(`{"alerts": [{"labels": {"alertname": %q}}]}`, name)
}

func line(second int, name string) string {
	return fmt.Sprintf(`{"at": %q, "body": %s}`+"\n", epoch.Add(time.Duration(second)*time.Second).Format(time.RFC3339), webhook(name))
}

// zipped returns the whole of text, compressed. Without finish the stream has no end.
func zipped(text string, finish bool) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write([]byte(text))
	if _ = w.Flush(); finish {
		_ = w.Close()
	}
	return buf.String()
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// read returns the alerts' names run together, and all that was said of them.
func read(t *testing.T, paths ...string) (names, said string) {
	t.Helper()
	var stderr strings.Builder
	var latest time.Time
	for entry, err := range history.Files(paths, history.NewConsole(&stderr))(t.Context()) {
		if err != nil {
			return names, stderr.String() + "error: " + err.Error() + "\n"
		}
		if entry.At.Before(latest) {
			t.Errorf("%s follows %s", entry.At, latest)
		}
		latest, names = entry.At, names+string(entry.Payload.Alerts[0].Labels["alertname"])
	}
	return names, stderr.String()
}

func TestOneFile(t *testing.T) {
	a, b := line(1, "a"), line(2, "b")
	for name, c := range map[string]struct{ content, names, said string }{
		"clean":            {a + b, "ab", ""},
		"empty":            {"", "", ""},
		"no final newline": {a + strings.TrimSpace(b), "ab", ""},
		"from Windows":     {"\ufeff" + strings.ReplaceAll("\n"+a+" \n"+b+"\n", "\n", "\r\n"), "ab", ""},
		"a space for T":    {strings.Replace(a, "T", " ", 1), "a", ""},
		"gzip members":     {zipped("\ufeff"+a, true) + zipped(b, true), "ab", ""},
		"a long line":      {line(1, strings.Repeat("a", 1<<17)), strings.Repeat("a", 1<<17), ""},
		"many blank lines": {a + strings.Repeat(" \r\n\n", 1<<16) + b + "junk", "ab", "h:131075: not one JSON object"},
		"torn":             {a + b[:50], "a", "h:2: the last line is torn"},
		"torn, then saved": {a + b[:50] + "\r\n\r\n", "a", "h:2: the last line is torn"},
		"torn, with zeros": {a + b[:50] + "\x00\x00", "a", "h:2: the last line is torn"},
		"only a torn line": {a[:9], "", "h:1: the last line is torn"},
		"torn gzip":        {zipped(a+b[:50], false), "a", "h:2: the gzip data is cut short"},
		"out of order":     {b + a + a, "baa", "h:2: time runs back by 1s"},
		"torn in between":  {a + b[:50] + "\n" + b, "a", "h:2: not one JSON object"},
		"junk at the end":  {a + "\njunk", "a", "h:3: not one JSON object"},
		"two on a line":    {strings.TrimSpace(a) + b, "", "h:1: not one JSON object"},
		"a bare webhook":   {webhook("a"), "", `h:1: no "at"`},
		"a number as time": {`{"at": 17, "body": {}}`, "", `h:1: "at" is "17"`},
		"not a webhook":    {a + `{"at": "2026-01-01T00:00:09Z", "body": {}}`, "a", `h:2: the body has no "alerts"`},
	} {
		t.Run(name, func(t *testing.T) {
			names, said := read(t, write(t, t.TempDir(), "h", c.content))
			if names != c.names || !strings.Contains(said, c.said) || strings.Count(said, "\n") != min(len(c.said), 1) {
				t.Errorf("read %.9q and said %q; want %.9q and %q, once", names, said, c.names, c.said)
			}
		})
	}
}

func TestReplicasMergeByTime(t *testing.T) {
	dir := t.TempDir()
	twice := write(t, dir, "x.jsonl", line(2, "b")+line(5, "e"))
	write(t, dir, "y.jsonl.gz", zipped(line(1, "a")+line(3, "c")+line(6, "f"), true))
	write(t, dir, "notes.txt", "not history")
	if names, said := read(t, dir, twice, write(t, t.TempDir(), "z", line(4, "d"))); names != "abcdef" || said != "" {
		t.Errorf("read %q and said %q", names, said)
	}
}

func TestOnlyFilesThatOverlapAreOpenTogether(t *testing.T) {
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip("open files cannot be counted here")
		}
		return len(open)
	}
	dir := t.TempDir()
	for i := range 300 {
		write(t, dir, fmt.Sprint(i, ".jsonl"), line(2*i, "a")+line(2*i+3, "b"))
	}
	before, entries := descriptors(), 0
	for _, err := range history.Files([]string{dir}, history.NewConsole(t.Output()))(t.Context()) {
		if open := descriptors() - before; err != nil || open > 2 {
			t.Fatalf("%d files are open, and the error is %v", open, err)
		}
		if entries++; entries == 200 {
			break
		}
	}
	if open := descriptors() - before; entries != 200 || open > 0 {
		t.Errorf("%d files are left open after %d entries", open, entries)
	}
}
