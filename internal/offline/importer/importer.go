// Package importer turns an alertmanager.yml into a pair of files: one for
// alertgate, with the PagerDuty and Slack integrations as destinations, and one
// for Alertmanager, which goes on routing and sends those to alertgate.
package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// DefaultURL is where serve listens unless it is told otherwise.
const DefaultURL = "http://127.0.0.1:9797"

// The names of the two files.
const (
	GateFile         = "alertgate.yml"
	AlertmanagerFile = "alertmanager.yml"
)

// Options are the choices of an import.
type Options struct {
	// URL is where Alertmanager reaches alertgate. Empty means DefaultURL.
	URL string
	// Shadow keeps every integration, and makes every destination a log.
	Shadow bool
	// Overlay is the path of a partial alertgate.yml to lay over the result, or empty.
	Overlay string
	// Replaced is the GateFile that the import overwrites, or nil.
	Replaced []byte
	// Now starts the year in which the longest mute interval is looked for.
	Now time.Time
}

// Result is an import that has not been written anywhere.
type Result struct {
	// Files are what Write writes: GateFile, Alertmanager's config in its wrapper, and then the rest.
	Files []File
	// Gate and Alertmanager are the two configs in a form that loads: with no wrapper,
	// and in Gate with stand-ins for placeholders. They hold secrets.
	Gate, Alertmanager []byte
	// Rules is RulesFile.
	Rules []byte
	// WebhookURL is that of the webhooks that were added.
	WebhookURL string
	// Moves and Notes are in the order of the file, and hold no secret.
	Moves []Move
	Notes []Note
}

// Move says which destinations a receiver has in alertgate.
type Move struct {
	Receiver     string
	Destinations []string
	// ByIntegration has the destination of each of its integrations, or "" for one that stays.
	ByIntegration []string
}

// conversion is an import under way.
type conversion struct {
	Options
	source *amconfig.Config
	global *strictyaml.Block
	// dir is the absolute folder of the original file.
	dir       string
	templates templateFiles
	// overlaid is the overlay by itself, and replaced has the fingerprint of Replaced.
	overlaid *yaml.Node
	replaced *config.Config

	receivers    []*receiver
	destinations []*destination
	beatCopies   beatCopies
	longestMutes map[string]time.Duration
	notes        []Note
}

// Convert imports a loaded file. It reads the files that it names, and leaves nothing written.
func Convert(source *amconfig.Config, options Options) (*Result, error) {
	webhookURL, err := webhookAt(cmp.Or(options.URL, DefaultURL))
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	dir, err := filepath.Abs(source.File.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the folder of %s: %w", source.File.Name, err)
	}
	c := &conversion{Options: options, source: source, global: source.Global.Block(), dir: dir, longestMutes: map[string]time.Duration{}}
	if err := c.readOverlay(); err != nil {
		return nil, err
	}
	c.templates, c.replaced = c.readTemplates(), c.replacedFingerprint()
	result := &Result{WebhookURL: webhookURL}
	for _, original := range source.Receivers {
		r := c.planReceiver(original)
		c.receivers = append(c.receivers, r)
		if len(r.uses) > 0 {
			result.Moves = append(result.Moves, Move{r.Name, r.destinations(), r.movedTo})
		}
	}
	c.beatCopies = c.planBeatCopies()
	authorization, err := c.authorization(webhookURL)
	if err != nil {
		return nil, err
	}
	gate, alertmanager := c.gateDocument(), c.alertmanagerDocument(c.webhook(webhookURL, authorization))
	if err := source.File.Err(); err != nil {
		return nil, err
	}
	if result.Rules, err = rules(); err != nil {
		return nil, err
	}
	if err := c.fillFiles(result, gate, alertmanager); err != nil {
		return nil, err
	}
	slices.SortFunc(c.notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Text, b.Text))
	})
	result.Notes = slices.Compact(c.notes) // an anchor is met once for each alias
	return result, nil
}

func (c *conversion) note(topic Topic, line int, format string, args ...any) {
	c.notes = append(c.notes, Note{topic, line, fmt.Sprintf(format, args...)})
}

func webhookAt(base string) (string, error) {
	if err := strictyaml.CheckHTTPURL(base); err != nil {
		return "", err
	}
	u, _ := url.Parse(base) // It has just been parsed.
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/webhook") + "/webhook"
	return u.String(), nil
}
