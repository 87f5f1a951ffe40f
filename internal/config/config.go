// Package config reads alertgate's YAML file strictly: it reports every mistake
// at once, each with its line and a remedy, and never repeats a secret.
//
// To add a key, read it from its block in the function that builds that
// section. Whatever no function asks for is reported as unknown.
package config

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/routing"
)

// Config is a valid configuration with every default filled in.
type Config struct {
	Scheme        *fingerprint.Scheme
	SchemeWritten Written
	// Router's targets already carry their destination's own escalation.
	Router *routing.Router
	// Policies has the root route's, then the other routes', then what each override makes of the root's.
	Policies      []routing.Policy
	Destinations  []Destination
	Store         Store
	Limits        Limits
	Auth          Auth
	Alertmanagers []Alertmanager
	Hygiene       hygiene.Rules
	Heartbeats    []Heartbeat
	Causes        incident.CauseRules
	// Implicit says that the file declares no destinations, so all goes to the log.
	Implicit bool
	// Warnings are about settings that are legal but risky, each with file and line.
	Warnings []string
	// Hash identifies the bytes of the file and of its template files. It has 48 bits,
	// so a metric holds it exactly.
	Hash uint64

	root routing.Route
}

// Load reads the file at path. Paths in it are relative to its directory.
func Load(path string) (*Config, error) {
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	return Parse(data, path, filepath.Dir(path))
}

// LoadOrDefault is Load, or Default if path is empty.
func LoadOrDefault(path string) (*Config, error) {
	if path == "" {
		return Default(), nil
	}
	return Load(path)
}

// Default returns the configuration of an empty file: everything goes to the log.
func Default() *Config {
	cfg, err := Parse(nil, "default", "")
	if err != nil {
		panic(fmt.Sprintf("the defaults are invalid: %v", err))
	}
	return cfg
}

// Parse reads a configuration. Messages call it name, and paths in it are
// relative to dir. The error has one line for each mistake.
func Parse(data []byte, name, dir string) (*Config, error) {
	file := &strictyaml.File{Name: name, Dir: dir}
	root := file.Parse(data)
	if err := file.Err(); err != nil {
		return nil, err
	}
	cfg, templateFiles := readConfig(root, dir)
	if err := file.Err(); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(slices.Concat(data, templateFiles))
	cfg.Hash = binary.BigEndian.Uint64(digest[:]) >> 16
	cfg.Warnings = file.Warnings()
	return cfg, nil
}

func readConfig(root strictyaml.Value, dir string) (_ *Config, templateFiles []byte) {
	b := root.Block()
	defer b.RefuseUnknown()

	routes := readSeverity(b.Get("severity"))
	library, templateFiles := readLibrary(b.Get("templates"), dir)
	destinations := readDestinations(b.Get("destinations"), readDestinationDefaults(b.Get("destination_defaults"), library), library)
	implicit := len(destinations.list) == 0
	routes.Root = readRootRoute(b.Get("route"), destinations)
	routes.Overrides = readOverrides(b.Get("overrides"), routes.Root, destinations)
	inUse := policies(routes.Root, routes.Overrides)
	rules := readHygiene(b, destinations)
	var heartbeats []Heartbeat
	heartbeats, routes.Reserved = readHeartbeats(b.Get("heartbeats"), routes.Root, destinations)
	destinations.warnOfRisks()

	cfg := &Config{
		Policies:      inUse,
		Hygiene:       rules,
		Heartbeats:    heartbeats,
		Causes:        readCauses(b.Get("causes"), inUse),
		Implicit:      implicit,
		Store:         readStore(b.Get("store"), longestCooldown(inUse)),
		Limits:        readLimits(b.Get("limits")),
		Auth:          readAuth(b.Get("auth")),
		Alertmanagers: readAlertmanagers(b.Get("alertmanagers")),
	}
	routes.Escalations = map[string]routing.Escalation{}
	for _, d := range destinations.list {
		cfg.Destinations = append(cfg.Destinations, d.Destination)
		routes.Escalations[d.Name] = d.Escalation
	}
	routes.Apart = destinations.apart()
	cfg.Router, cfg.root = routing.New(routes), routes.Root
	cfg.Scheme, cfg.SchemeWritten, cfg.Hygiene.TooFineAbove = readScheme(b.Get("fingerprint"), cfg.Router.SeverityLabel())
	destinations.warnOfSharedIncidents(cfg.Scheme, cfg.Router.SeverityLabel())
	cfg.Hygiene.MaxDrops = cfg.Limits.MaxDrops
	return cfg, templateFiles
}
