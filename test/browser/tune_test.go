package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestALongRuleNameHidesNoColumnOfTunesPage(t *testing.T) {
	t.Parallel()
	findChromium(t)
	rule := strings.Repeat("KubePersistentVolumeFillingUp", 6)
	var history strings.Builder
	start := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	for i := range 20 {
		at := start.Add(time.Duration(i) * 10 * time.Minute).Format(time.RFC3339)
		fmt.Fprintf(&history, `{"at": %q, "body": {"alerts": [{"status": %q, "labels": {"alertname": %q}}]}}`+"\n", at, []string{"firing", "resolved"}[i%2], rule)
	}
	dir := t.TempDir()
	for name, content := range map[string]string{"history.jsonl": history.String(), "alertgate.yml": logOnly} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tune := exec.Command(rig.Binary(t), "tune", "--config.file", "alertgate.yml", "--html", "index.html", "history.jsonl")
	tune.Dir = dir
	if out, err := tune.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	files := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(files.Close)

	b := newTab(t, files.URL)
	b.open("/")
	b.sees("table", rule[:50], "resolve_after 6m → 15m")
	b.sees("pre", "overrides:")
	for _, width := range []int64{375, 1200} {
		b.emulate(width, "light")
		b.until(`[document.querySelector('.scroll'), document.querySelector('pre')].every((box) => box.scrollWidth <= box.clientWidth)`)
	}
	b.emulate(1280, "light")
	b.sees("section table", "recommended")
	b.until(`[...document.querySelectorAll('.scroll')].every((box) => box.scrollWidth <= box.clientWidth)`)
	b.fitsEveryScreen("tune")
}
