package demo

import (
	"context"
	"io"
	"net"
	"os"
	"strings"
	"testing"
)

// viewer interrupts the demo once it has read a cue.
type viewer struct {
	strings.Builder
	cue       string
	interrupt func()
}

func (v *viewer) Write(text []byte) (int, error) {
	if strings.Contains(string(text), v.cue) {
		v.interrupt()
	}
	return v.Builder.Write(text)
}

func watchUntil(t *testing.T, cue string) string {
	t.Helper()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	v := &viewer{cue: cue, interrupt: interrupt}
	if err := Run(ctx, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, v); err != nil {
		t.Fatalf("%v, after:\n%s", err, v.String())
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v (%v)", left, err)
	}
	return v.String()
}

func TestEachSceneTellsWhatWasSent(t *testing.T) {
	told := watchUntil(t, "Press Ctrl-C")
	for line, times := range map[string]int{
		"[CRITICAL] PodCrashLooping":                  2,
		"Alerts in: 200. Notifications out: 2.":       1,
		"Alerts in: 31. Notifications out: 2.":        1,
		"Probably ZoneUnreachable, 30 criticals":      1,
		"pager  trigger  [CRITICAL] HeartbeatMissing": 1,
		"[RESOLVED] QueueBacklog":                     0,
		"post     [WARNING] HighLatency":              1,
		"post     [WARNING] Flapping: HighLatency":    1,
		"post     [RESOLVED] HighLatency":             1,
		"post     [CRITICAL] DiskFilling":             1,
		"pager  trigger  [CRITICAL] DiskFill":         1,
	} {
		if got := strings.Count(told, line); got != times {
			t.Errorf("%q is said %d times, want %d, in:\n%s", line, got, times, told)
		}
	}
}

func TestInterruptInMidSceneEndsCleanly(t *testing.T) {
	if told := watchUntil(t, "A flap"); strings.Contains(told, "An escalation") {
		t.Errorf("it played on:\n%s", told)
	}
}

func TestOnlyLoopbackIsAccepted(t *testing.T) {
	if err := Run(t.Context(), &net.TCPAddr{}, io.Discard); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal", err)
	}
}
