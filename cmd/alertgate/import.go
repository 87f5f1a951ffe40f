package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/alecthomas/kingpin/v2"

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
		result, err := importer.Convert(source, importer.Options{URL: *url, Shadow: *shadow, Overlay: *overlay, Now: time.Now()})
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
		gate := filepath.Join(*dir, importer.GateFile)
		fmt.Fprintf(stdout, "Wrote %s and %s. Next:\n  alertgate check-config %[1]s\n  alertgate serve --config.file %[1]s\n", gate, filepath.Join(*dir, result.Files[1].Name))
		fmt.Fprintln(stdout, "Then give Alertmanager the new file. To go back, give it the old one.")
		return nil
	}
}
