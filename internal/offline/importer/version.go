package importer

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// fingerprintKey matches the key and what is indented under it.
var fingerprintKey = regexp.MustCompile(`(?m)^fingerprint:.*(\n([ \t\r#].*)?)*$`)

// fingerprintOf loads only that key of a config, since placeholders may keep the rest from loading.
func fingerprintOf(gateFile []byte) (*config.Config, error) {
	return config.Parse(fingerprintKey.Find(gateFile), GateFile, "")
}

// replacedFingerprint is that of the config which the import overwrites, or nil.
func (c *conversion) replacedFingerprint() *config.Config {
	if c.Replaced == nil {
		return nil
	}
	replaced, err := fingerprintOf(c.Replaced)
	if err != nil {
		c.note(Differs, 0, "The fingerprint of the old %s cannot be read. If alertgate refuses the new one, put the fingerprint.version that it asks for in the overlay", GateFile)
	}
	return replaced
}

// followVersion gives the fingerprint the version of the replaced config, or the next if
// their fields differ, since alertgate refuses a version that it knows with other fields.
func (c *conversion) followVersion(root *yaml.Node) error {
	pair := find(root, "fingerprint")
	if c.replaced == nil || pair == nil || find(pair[1], "fields") == nil {
		return nil
	}
	written, err := strictyaml.Encode(newMapping().add("fingerprint", pair[1]).Node, false)
	if err != nil {
		return err
	}
	ours, err := fingerprintOf(c.source.Wrapper.Restore(written))
	if err != nil {
		c.note(Differs, 0, "The new fingerprint cannot be compared with the old. If alertgate refuses it, put the fingerprint.version that it asks for in the overlay")
		return nil
	}
	version := c.replaced.Scheme.Version()
	differs := !reflect.DeepEqual(ours.Scheme.Fields(), c.replaced.Scheme.Fields())
	if c.overlayKey("fingerprint", "version") != nil {
		if differs && ours.Scheme.Version() == version {
			return fmt.Errorf("%s: the fingerprint's fields have changed, so alertgate would refuse version %d; remove fingerprint.version, and import will raise it", c.Overlay, version)
		}
		return nil
	}
	if differs {
		version = max(version+1, ours.Scheme.Version())
		c.note(Differs, 0, "The fingerprint's fields differ from those of the old %s, so its version is now %d", GateFile, version)
	}
	pair[1] = withKey(pair[1], "version", number(version))
	return nil
}

func number(n int) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n)} }
