package browser

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// chromium is started by the first test that needs it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	quit func()
}

func TestMain(m *testing.M) {
	rig.Main(m)
	if chromium.quit != nil {
		chromium.quit()
	}
}

func findChromium(t *testing.T) string {
	t.Helper()
	return servers.Find(t, "chromium", "chromium-browser", "google-chrome")
}

func sharedChromium(t *testing.T) context.Context {
	t.Helper()
	program := findChromium(t)
	chromium.once.Do(func() {
		options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
			chromedp.ExecPath(program),
			chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
			chromedp.Flag("disable-background-networking", true),
			chromedp.Flag("disable-component-update", true),
			// Each window would load its own toolbar and address bar as web pages, which nobody sees.
			chromedp.Flag("disable-features", "InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,Translate"),
			chromedp.Flag("disable-quic", true),
			chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		})
		allocator, quit := chromedp.NewExecAllocator(context.Background(), options...)
		chromium.ctx, _ = chromedp.NewContext(allocator)
		chromium.quit, chromium.err = quit, chromedp.Do(chromium.ctx)
	})
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return chromium.ctx
}
