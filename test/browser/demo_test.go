package browser

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var updateImage = flag.Bool("update-readme-image", false, "write docs/images/demo.png")

func TestDemoLeavesItsScenesOnThePage(t *testing.T) {
	t.Parallel()
	findChromium(t)
	binary := rig.Binary(t)
	address := fmt.Sprintf("127.0.0.1:%d", servers.FreePort(t))
	demo := servers.Start(t, exec.Command(binary, "demo", "--web.listen-address", address))
	b := newTab(t, "http://"+address)
	demo.WaitReady(func() error {
		if !strings.Contains(demo.Log(), "Press Ctrl-C") {
			return fmt.Errorf("still playing:\n%s", demo.Log())
		}
		return nil
	})

	b.open("/")
	b.sees("#list", "PodCrashLooping", "200", "HighLatency", "DiskFilling")
	b.sees("#list", "30 incidents in one storm")
	b.inspect("demo-incidents")

	b.sees("#health", `No heartbeat from prometheus{cluster="us-1"}.`)
	b.open("/?q=QueueBacklog")
	b.sees("#list", "no heartbeat")
	b.click("tbody a")
	b.sees(".next", "It stays open at chat while the heartbeat of")

	b.open("/?q=HighLatency")
	b.click("tbody a")
	b.sees(".timeline", "Not sent to chat yet", "it was firing when its hold ended")
	b.inspect("demo-flap")
	if *updateImage {
		b.save("../../docs/images/demo.png", chromedp.CaptureScreenshot())
	}

	b.open("/noise")
	b.sees("tbody tr", "PodCrashLooping", "20")
	b.until(`document.querySelector('.columns rect.notifications:not([height="0%%"])')`)
	b.inspect("demo-noise")

	b.open("/review")
	b.sees(".advice", "BackupLagging cleared by itself within 4 minutes 19 times of 19: a wait of 6m would have saved 19 pages.")
	b.sees("#overrides", `- {matchers: ['alertname="BackupLagging"'], at: ['pager'], wait: 6m}`)
	b.sees(".figures", "28 in the period before")
	b.until(`document.querySelector('.week rect.before')`)
	b.inspect("demo-review")

	report := func(flags ...string) string {
		out, _ := exec.Command(binary, append([]string{"report", "--url", b.base}, flags...)...).CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " ")
	}
	for flags, want := range map[string]string{
		// The flap fired four times: two were posted, with one closing, and two lapsed in a hold, which saves no page in chat.
		"--filter rule='HighLatency' -o csv": `saved HighLatency,4,0,3,0,0,0,,\d+,0$`,
		"--by destination --tz Asia/Tokyo":   "pager 71 42 0",
		"--by team -o json":                  `"key": "payments", "incidents": 5, "pages": 5,`,
		"--by tema":                          `No incident in this period has a value for "tema".`,
		"--tz Mars":                          `400: tz: "Mars" is not a time zone`,
	} {
		if got := report(strings.Fields(flags)...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("report %s lacks %q: %s", flags, want, got)
		}
	}

	b.tolerate("net::ERR_")
	demo.Signal(os.Interrupt)
	if code := demo.Wait(); code != 0 {
		t.Errorf("the demo exited with %d when interrupted", code)
	}
}
