package importer

import (
	"fmt"
	"net/url"

	"go.yaml.in/yaml/v3"
)

// authorization returns the block with which Alertmanager sends the overlay's ingest
// token, or nil if it needs none. Without it, alertgate would refuse every alert.
func (c *conversion) authorization(webhookURL string) (*yaml.Node, error) {
	u, _ := url.Parse(webhookURL) // It has been checked.
	if _, hasToken := u.User.Password(); hasToken {
		return nil, nil
	}
	value := func(key string) string {
		if node := c.overlayKey("auth", key); node != nil {
			return node.Value
		}
		return ""
	}
	switch token, path := value("ingest_token"), value("ingest_token_file"); {
	case token != "":
		return newMapping().add("credentials", text(token)).Node, nil
	case path != "":
		c.note(Differs, 0, "Alertmanager must be able to read the overlay's ingest_token_file too, at the same path, or no alert reaches alertgate")
		return newMapping().add("credentials_file", text(path)).Node, nil
	case value("admin_token") != "" || value("admin_token_file") != "":
		return nil, fmt.Errorf("%s: with an admin token, alertgate takes no alert without a token; add ingest_token or ingest_token_file for Alertmanager", c.Overlay)
	}
	return nil, nil
}
