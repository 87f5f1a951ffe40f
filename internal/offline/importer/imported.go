package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// importedMark is the first line of the config that an import writes for Alertmanager.
const importedMark = "# Written by alertgate import. Change the original, and import that again.\n"

// RefuseImported fails for the result of an import, a shadow's too. Importing it
// would give a config without the destinations that moved the first time.
func RefuseImported(source *amconfig.Config, gateURL string) error {
	const remedy = "import the original, with --force to overwrite and --overlay for your own settings"
	ours, _ := webhookAt(cmp.Or(gateURL, DefaultURL)) // Convert reports a bad one.
	for _, r := range source.Receivers {
		for _, in := range r.Integrations {
			// Tools drop comments, so the mark alone will not do.
			if in.Kind == amconfig.Webhook && isGate(in.Block().Get("url").Text(""), ours) {
				return fmt.Errorf("%s:%d: this file has been imported, since it sends to alertgate; %s", source.File.Name, in.Line, remedy)
			}
		}
	}
	if bytes.Contains(source.Wrapper.Config, []byte(importedMark)) {
		return fmt.Errorf("%s has been imported; %s", source.File.Name, remedy)
	}
	return nil
}

func isGate(webhook, ours string) bool {
	u, err := url.Parse(webhook)
	return err == nil && strings.HasSuffix(u.Path, "/webhook") &&
		(webhook == ours || webhook == DefaultURL+"/webhook" || strings.Contains(u.Hostname(), "alertgate"))
}
