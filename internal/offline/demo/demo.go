// Package demo plays a few alerts to a real alertgate, and tells what it sent.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/alertgate/alertgate/internal/server/app"
)

//go:embed alertgate.yml
var configuration []byte

// Run plays the scenes, and then serves the page until ctx ends.
func Run(ctx context.Context, address *net.TCPAddr, out io.Writer) (err error) {
	if !address.IP.IsLoopback() {
		return errors.New("--web.listen-address: the demo has no password, so it listens only on loopback, such as 127.0.0.1:9797")
	}
	dir, err := os.MkdirTemp("", "alertgate-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	in, err := openInbox(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.close()) }()
	file := filepath.Join(dir, "alertgate.yml")
	if err := os.WriteFile(file, bytes.ReplaceAll(configuration, []byte("$INBOX"), []byte(in.url)), 0o600); err != nil {
		return err
	}
	gate, err := app.New(app.Options{
		ConfigFile: file, StoragePath: dir, ListenAddress: address.String(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := gate.StoreEpisodes(ctx, pastEpisodes(time.Now())); err != nil {
		stop()
		return errors.Join(fmt.Errorf("store the past weeks: %w", err), gate.Run(ctx)) // Run closes what New opened
	}
	stopped := make(chan error, 1)
	go func() {
		stopped <- gate.Run(ctx)
		stop()
	}()

	url := "http://" + gate.Addr().String()
	fmt.Fprintf(out, "Watch at %s/\nThis is the real gate on a temporary store. Its pager and chat only write to this terminal.\n", url)
	if err := play(ctx, url, in.received, out); ctx.Err() == nil && err != nil {
		stop()
		return errors.Join(err, <-stopped)
	} else if err == nil {
		fmt.Fprintf(out, "\nEach incident's timeline says why: %[1]s/\nThe weekly review has a made-up past to show: %[1]s/review\nPress Ctrl-C to stop, and to remove the store.\n", url)
	}
	return <-stopped
}

func play(ctx context.Context, url string, sent <-chan notification, out io.Writer) error {
	for _, scene := range scenes {
		fmt.Fprintf(out, "\n%s\n", scene.story)
		s := &stage{webhook: url + "/webhook", sent: sent, out: out}
		scene.play(ctx, s)
		if s.err != nil {
			return fmt.Errorf("play the demo: %w", s.err)
		}
		fmt.Fprintf(out, "  Alerts in: %d. Notifications out: %d.\n", s.alerts, s.notifications)
	}
	return nil
}
