// Package dist tests the release archives.
package dist

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestTheReleaseArchiveIsReproducibleAndRunsOnItsOwn(t *testing.T) {
	if _, err := os.Stat("../../.git"); err != nil {
		t.Skip("archives are made from a git clone")
	}
	const name = "alertgate-1.2.3." + runtime.GOOS + "-" + runtime.GOARCH
	read := func(dir, file string) string {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	dir, again := t.TempDir(), t.TempDir()
	for _, dist := range []string{dir, again} {
		servers.Run(t, exec.Command(servers.Find(t, "make"), "-C", "../..", "dist",
			"DIST="+dist, "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH))
	}
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(dir, name+".tar.gz"))), name)
	if first, second := read(dir, "sha256sums.txt"), read(again, "sha256sums.txt"); first != want || second != want {
		t.Errorf("the checksums of two runs are\n%s%swant\n%s", first, second, want)
	}

	servers.Run(t, exec.Command("tar", "-xzf", filepath.Join(dir, name+".tar.gz"), "-C", dir))
	unpacked := filepath.Join(dir, name)
	alertgate := func(args ...string) *exec.Cmd {
		cmd := exec.Command("./alertgate", args...)
		cmd.Dir, cmd.Env = unpacked, []string{}
		return cmd
	}
	if got := servers.Run(t, alertgate("--version")); !strings.Contains(got, "version 1.2.3 ") {
		t.Errorf("--version prints %s", got)
	}
	servers.Run(t, alertgate("check-config", "configs/alertgate.yml"))

	address := fmt.Sprintf("127.0.0.1:%d", servers.FreePort(t))
	process := servers.Start(t, alertgate("--web.listen-address", address))
	process.WaitReady(servers.HTTPReady("http://" + address + "/-/ready"))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/webhook",
		strings.NewReader(read(unpacked, "examples/webhooks/firing.json")))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	process.WaitReady(func() error {
		if !strings.Contains(process.Log(), "[WARNING] HighErrorRate") {
			return fmt.Errorf("the webhook got %s, and its incident is not in the log", response.Status)
		}
		return nil
	})
}
