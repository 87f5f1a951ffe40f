// Package browser drives the web page of the built alertgate in headless Chromium.
//
//	go test ./test/browser -screenshots /absolute/dir      every view: light, dark and on a phone
//	go test ./test/browser -run Demo -update-readme-image  docs/images/demo.png
package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this directory, given as an absolute path")

//go:embed testdata/refresh.js
var refreshScript string

// tab fails its test if the page writes to the console, which is where errors and
// breaches of the Content-Security-Policy go, or asks for anything outside base.
type tab struct {
	*testing.T
	ctx  context.Context
	base string

	mu        sync.Mutex
	tolerated string // part of a console message that the test provokes
}

// newTab opens a window that shares no password, cache or storage with any other.
func newTab(t *testing.T, base string) *tab {
	t.Helper()
	ctx, expire := context.WithTimeout(sharedChromium(t), 5*time.Minute)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	b := &tab{T: t, ctx: ctx, base: base}

	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		expire()
		watchers.Wait()
	})
	b.do(chromedp.EmulateViewport(1200, 760))
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: refreshScript})
	b.must(err)
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for message, err := range messages {
			if err == nil && !b.tolerates(message.Text) {
				t.Errorf("console: %s (%s)", message.Text, message.URL)
			}
		}
	})
	watchers.Go(func() {
		for event, err := range requests {
			// A date field's icon is the browser's own, and is inline.
			if err == nil && !b.owns(event.Request.URL) && !strings.HasPrefix(event.Request.URL, "data:image/svg+xml") {
				t.Errorf("the page asked for %s, which is not under %s", event.Request.URL, base)
			}
		}
	})
	return b
}

func (b *tab) owns(address string) bool {
	u, err := url.Parse(address)
	return err == nil && strings.HasPrefix(u.Scheme+"://"+u.Host+u.Path+"/", b.base+"/")
}

func (b *tab) tolerate(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tolerated = text
}

func (b *tab) tolerates(text string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.tolerated != "" && strings.Contains(text, b.tolerated)
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b *tab) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

func (b *tab) click(selector string) {
	b.Helper()
	b.until("document.querySelector(%s)", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// search presses the shortcut and types. KeyEvent would enter the slash as well,
// whether or not the page has taken the key.
func (b *tab) search(keys string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
	b.must(err)
	b.do(chromedp.KeyEvent(keys))
}

// until waits for a JavaScript condition, across navigations. Each %s is a string literal.
// The page refreshes only while this waits, so nothing is redrawn under a click.
func (b *tab) until(format string, texts ...string) {
	b.Helper()
	literals := make([]any, len(texts))
	for i, text := range texts {
		literal, err := json.Marshal(text)
		b.must(err)
		literals[i] = literal
	}
	condition := fmt.Sprintf(format, literals...)
	poll, refresh, deadline := time.Tick(25*time.Millisecond), time.Tick(500*time.Millisecond), time.After(40*time.Second)
	for refreshDue := false; ; {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf("refreshes.until(() => %s, %t)", condition, refreshDue)))
		if holds {
			return
		}
		select {
		case <-poll:
			refreshDue = false
		case <-refresh:
			refreshDue = true
		case <-deadline:
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			b.Fatalf("never true: %s (%v). The page says:\n%.3000s", condition, err, text)
		}
	}
}

func (b *tab) sees(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until("document.querySelector(%s)?.textContent.includes(%s)", selector, text)
	}
}

func (b *tab) counts(selector string, n int) {
	b.Helper()
	b.until("document.querySelectorAll(%s).length == %s", selector, fmt.Sprint(n))
}

func (b *tab) emulate(width int64, scheme string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(width, 760))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}

// inspect checks what must hold of every view, on each kind of screen.
func (b *tab) inspect(name string) {
	b.Helper()
	b.counts("main :is(img, script, iframe, [onerror]), #health :is(img, script), a[href]:not([href^=http], header a, .skip)", 0)
	b.fitsEveryScreen(name)
}

func (b *tab) fitsEveryScreen(name string) {
	b.Helper()
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 375}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		b.emulate(screen.width, screen.scheme)
		if *screenshots != "" {
			b.save(filepath.Join(*screenshots, name+"-"+screen.name+".png"), chromedp.FullScreenshot(100))
		}
		b.until("document.documentElement.scrollWidth <= innerWidth")
	}
}

func (b *tab) save(file string, screenshot chromedp.Action[[]byte]) {
	b.Helper()
	png, err := chromedp.Run(b.ctx, screenshot)
	b.must(err)
	b.must(os.WriteFile(file, png, 0o600))
}
