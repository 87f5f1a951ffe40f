package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-kit/log"
	sloggokit "github.com/tjhop/slog-gokit"

	"github.com/alertgate/alertgate/internal/server/app"
)

const heapFloorBytes = 16 << 20

func serveCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("serve", "Receive webhooks and deliver incidents. This is the default; see serve --help for its flags.").Default()
	var opts app.Options
	serveFlag(cmd, "config.file", "Configuration file. Without one, incidents go to the log.").PlaceHolder("FILE").StringVar(&opts.ConfigFile)
	serveFlag(cmd, "storage.path", "Directory for the embedded store or, with Redis, for the journal.").Default("data").StringVar(&opts.StoragePath)
	serveFlag(cmd, "web.listen-address", "Address to listen on.").Default("127.0.0.1:9797").StringVar(&opts.ListenAddress)
	serveFlag(cmd, "web.external-url", "URL at which people reach alertgate, for the links in notifications.").PlaceHolder("URL").StringVar(&opts.ExternalURL)
	serveFlag(cmd, "web.route-prefix", "Path under which every route is served as well. Defaults to the path of --web.external-url.").PlaceHolder("PATH").StringVar(&opts.RoutePrefix)
	serveFlag(cmd, "web.config.file", "File that turns on TLS or basic auth, in the format of Prometheus.").PlaceHolder("FILE").StringVar(&opts.WebConfigFile)
	serveFlag(cmd, "web.enable-lifecycle", "Allow POST /-/reload.").BoolVar(&opts.EnableLifecycle)
	serveFlag(cmd, "record.dir", "Directory in which to record accepted webhooks, for replay and tune.").PlaceHolder("DIR").StringVar(&opts.RecordDir)
	recordMaxSize := serveFlag(cmd, "record.max-size", "Size past which the oldest recordings are deleted.").Default("1GB").Bytes()
	newLogger := logFlags(cmd)

	return cmd, func(ctx context.Context, _, stderr io.Writer) error {
		if opts.RecordMaxBytes = int64(*recordMaxSize); opts.RecordMaxBytes <= 0 {
			return errors.New("--record.max-size: want a size above zero, such as 500MB")
		}
		opts.Logger = newLogger(stderr)
		return serve(ctx, opts)
	}
}

// serveFlag gives a flag its twin in the environment, such as ALERTGATE_CONFIG_FILE.
func serveFlag(cmd *kingpin.CmdClause, name, help string) *kingpin.FlagClause {
	return cmd.Flag(name, help).Envar("ALERTGATE_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name)))
}

func serve(ctx context.Context, opts app.Options) error {
	if opts.ExternalURL != "" {
		u, err := url.Parse(opts.ExternalURL)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
			return errors.New("--web.external-url: want a URL without credentials, such as https://alertgate.example.com")
		}
		opts.ExternalURL = strings.TrimRight(opts.ExternalURL, "/")
		opts.RoutePrefix = cmp.Or(opts.RoutePrefix, u.Path)
	}
	// Before anything slow, because SIGHUP's default is to end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	// The live heap is small, so a storm would otherwise start a collection every
	// few milliseconds. Never touched, this takes no memory itself.
	defer runtime.KeepAlive(make([]byte, heapFloorBytes))

	a, err := app.New(opts)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- a.Run(ctx) }()
	for {
		select {
		case <-hangups:
			_ = a.Reload(ctx) // it logs and counts its own failure
		case err := <-stopped:
			return err
		}
	}
}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func logFlags(cmd *kingpin.CmdClause) func(io.Writer) *slog.Logger {
	level := serveFlag(cmd, "log.level", "Least severe messages to log: debug, info, warn or error.").Default("info").Enum("debug", "info", "warn", "error")
	format := serveFlag(cmd, "log.format", "Format of the log: logfmt or json.").Default("logfmt").Enum("logfmt", "json")
	return func(w io.Writer) *slog.Logger {
		newWriter := log.NewLogfmtLogger
		if *format == "json" {
			newWriter = log.NewJSONLogger
		}
		return slog.New(sloggokit.NewGoKitHandler(newWriter(log.NewSyncWriter(w)), logLevels[*level]))
	}
}
