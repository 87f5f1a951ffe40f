package main

import (
	"io"
	"log/slog"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-kit/log"
	sloggokit "github.com/tjhop/slog-gokit"
)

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
