package ticket

import (
	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Key is a dedup key. The zero value is the bare fingerprint. It holds no counter,
// so after the store is lost the same key is used again.
type Key struct {
	// Level, unless zero, follows the fingerprint.
	Level routing.Severity
	// Group, unless empty, is the whole key: the one that Alertmanager gave a group of alerts.
	Group string
}

// Inherited reports whether the key is Alertmanager's. It may have been opened,
// and acknowledged, before any ticket shows that.
func (k Key) Inherited() bool { return k.Group != "" }

// Of returns the key as a destination sees it.
func (k Key) Of(fp fingerprint.Fingerprint) string {
	switch {
	case k.Inherited():
		return k.Group
	case k.Level == 0:
		return string(fp)
	}
	return string(fp) + ":" + k.Level.String()
}

// Wire lists the stored fields, under two tags of the value that holds the key.
func (k *Key) Wire(x *wire.Fields, level, group wire.Tag) {
	wire.Number(x, level, &k.Level)
	wire.Text(x, group, &k.Group)
}
