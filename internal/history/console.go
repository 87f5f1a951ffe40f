package history

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/alertgate/alertgate/internal/message"
)

const (
	barWidth        = 40
	eraseLine       = "\r\x1b[K"
	maxWarningBytes = 1000
)

// Console is an Observer that prints each warning once, and draws a progress
// bar if it writes to a terminal.
type Console struct {
	out      io.Writer
	terminal bool

	mu      sync.Mutex
	warned  map[string]bool
	percent int // as drawn; -1 without a bar
}

// NewConsole returns a Console that writes to out.
func NewConsole(out io.Writer) *Console {
	c := &Console{out: out, warned: map[string]bool{}, percent: -1}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		info, err := file.Stat()
		c.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return c
}

// Warn implements Observer.
func (c *Console) Warn(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.warned[text] {
		c.warned[text] = true
		c.erase()
		fmt.Fprintln(c.out, "warning:", message.Line(text, maxWarningBytes))
	}
}

// Progress implements Observer.
func (c *Console) Progress(share float64) {
	if !c.terminal {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if percent := int(share * 100); percent >= 100 {
		c.erase()
	} else if percent > c.percent {
		c.percent = percent
		fmt.Fprintf(c.out, "\rReading history [%-*s] %2d%%", barWidth, strings.Repeat("=", percent*barWidth/100), percent)
	}
}

func (c *Console) erase() {
	if c.percent >= 0 {
		c.percent = -1
		fmt.Fprint(c.out, eraseLine)
	}
}
