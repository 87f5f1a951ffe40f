// Package amstatus reads the config of a running Alertmanager, for a replay.
package amstatus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	"go.yaml.in/yaml/v3"
)

const (
	timeout = time.Minute
	hidden  = "<secret>"
)

// Fetch returns the config as YAML that names no file of the server's. Each secret has a stand-in
// of its own, so no two integrations are taken for one. Nothing can be delivered with the result.
func Fetch(ctx context.Context, client api.Client) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, client.URL("/api/v2/status", nil).String(), nil)
	if err != nil {
		return nil, err
	}
	response, body, err := client.Do(ctx, request) //nolint:bodyclose // the client reads and closes it
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("/api/v2/status answered %d", response.StatusCode)
	}
	var status struct{ Config struct{ Original string } }
	if json.Unmarshal(body, &status) != nil || status.Config.Original == "" {
		return nil, errors.New("/api/v2/status has no config; is this an Alertmanager?")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(status.Config.Original), &document); err != nil {
		return nil, fmt.Errorf("the config in /api/v2/status: %w", err)
	}
	standIns{}.rewrite(&document)
	return yaml.Marshal(&document)
}

// standIns numbers the secrets. Those in one file are one.
type standIns map[string]int

func (s standIns) rewrite(n *yaml.Node) {
	for i := len(n.Content) - 2; n.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		key, value := n.Content[i], n.Content[i+1]
		name, inFile := strings.CutSuffix(key.Value, "_file")
		switch {
		case name == "labels" || name == "match" || name == "match_re" || name == "details": // their keys are the user's
			continue
		case name == "templates" || name == "tls_config" || name == "oauth2" || name == "http_headers": // these decide no page
			n.Content = slices.Delete(n.Content, i, i+2)
		case inFile && value.Value != "":
			key.Value = name
			value.SetString(s.of(name, "file "+value.Value, n))
		case value.Value == hidden:
			value.SetString(s.of(name, fmt.Sprint(len(s)), n))
		default:
			s.rewrite(value)
		}
	}
	if n.Kind != yaml.MappingNode {
		for _, child := range n.Content {
			s.rewrite(child)
		}
	}
}

// of returns the stand-in for a secret in a block.
func (s standIns) of(key, secret string, block *yaml.Node) string {
	if s[secret] == 0 {
		s[secret] = len(s) + 1
	}
	if !strings.HasSuffix(key, "url") {
		return fmt.Sprintf("a%031x", s[secret])
	}
	var slack struct {
		HTTP struct{ Authorization map[string]string } `yaml:"http_config"`
	}
	if key == "api_url" && block.Decode(&slack) == nil && slack.HTTP.Authorization != nil { // only a bot has a token
		return fmt.Sprintf("https://hidden.invalid/%d/chat.postMessage", s[secret])
	}
	return fmt.Sprintf("https://hidden.invalid/%d", s[secret])
}
