package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/importer"
)

func importCommand(cli *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := cli.Command("import", "Turn an alertmanager.yml into a config for alertgate, and one for Alertmanager that sends to it.")
	file := cmd.Arg("file", "Alertmanager's config, or the Helm values, Secret or ConfigMap that hold it. It is not changed.").Required().String()
	dir := cmd.Flag("output-dir", "Folder for the new files.").Required().PlaceHolder("DIR").String()
	url := cmd.Flag("url", "Where Alertmanager reaches alertgate.").Default(importer.DefaultURL).String()
	shadow := cmd.Flag("shadow", "Keep every integration in Alertmanager, and have alertgate only log what it would send.").Bool()
	overlay := cmd.Flag("overlay", "A partial alertgate.yml to lay over the result.").PlaceHolder("FILE").String()
	force := cmd.Flag("force", "Overwrite the files of an earlier import.").Bool()

	return cmd, func(_ context.Context, stdout, _ io.Writer) error {
		source, err := amconfig.Load(*file)
		if err != nil {
			return err
		}
		if err := importer.RefuseImported(source, *url); err != nil {
			return err
		}
		gate := filepath.Join(*dir, importer.GateFile)
		replaced, err := strictyaml.ReadFile(gate)
		if err != nil && *force && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read the config to overwrite: %w", err)
		}
		result, err := importer.Convert(source, importer.Options{URL: *url, Shadow: *shadow, Overlay: *overlay, Replaced: replaced, Now: time.Now()})
		if err != nil {
			return err
		}
		if err := result.Write(*dir, *force, *file, *overlay); err != nil {
			return err
		}
		result.Report(stdout, source.Wrapper.Name(filepath.Base(*file)))
		switch {
		case *shadow:
			fmt.Fprintln(stdout, "This is a shadow: Alertmanager goes on sending everything, and the destinations only log.")
		case len(result.Moves) > 0:
			fmt.Fprintln(stdout, "Titles and texts that you left to Alertmanager's defaults are now in alertgate's own words.")
		}
		var paths []string
		for _, written := range result.Files {
			paths = append(paths, filepath.Join(*dir, written.Name))
		}
		fmt.Fprintf(stdout, "Wrote %s. Next:\n  alertgate check-config %[2]s\n  alertgate serve --config.file %[2]s\n", strings.Join(paths, ", "), gate)
		fmt.Fprintln(stdout, "Then give Alertmanager the new file. To go back, give it the old one.")
		return nil
	}
}
