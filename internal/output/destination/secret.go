package destination

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/message"
)

const (
	maxDetailBytes = 200
	// Shorter pieces of a URL are words like "api", which details need.
	minSecretPartBytes = 6
)

// ReadSecret returns the credential, or a *Failure. Call it at each use, so that a file can be rotated.
func ReadSecret(s strictyaml.Secret) (string, error) {
	value, err := s.Read()
	if err != nil {
		return "", &Failure{Reason: Credential, Detail: detail(err.Error(), nil)}
	}
	return value, nil
}

// SoleAddress is the Address of a destination whose Place and Quota both depend only on s.
func SoleAddress(kind string, s strictyaml.Secret) (Address, error) {
	value, err := ReadSecret(s)
	if err != nil {
		return Address{}, err
	}
	hash := Hash(kind, value)
	return Address{Place: hash, Quota: hash}, nil
}

// Hash is a short digest of parts. It is stored, so it must never change.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// secretsIn lists the pieces of a URL that a server might quote back.
func secretsIn(u *url.URL) []string {
	password, _ := u.User.Password()
	secrets := []string{password}
	isSeparator := func(r rune) bool { return strings.ContainsRune("/?&=", r) }
	for _, part := range strings.FieldsFunc(u.RequestURI(), isSeparator) {
		if len(part) >= minSecretPartBytes {
			decoded, _ := url.PathUnescape(part) // "" hides nothing
			secrets = append(secrets, part, decoded)
		}
	}
	if uri := u.RequestURI(); uri != "/" {
		secrets = append([]string{uri}, secrets...)
	}
	return secrets
}

var anyURL = regexp.MustCompile(`(?i)https?:[\\/]+[^\s"'<>]+`)

// detail makes text fit for Failure.Detail.
func detail(text string, secrets []string) string {
	text = anyURL.ReplaceAllLiteralString(text, "<url>")
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "<secret>")
		}
	}
	return message.Line(text, maxDetailBytes)
}
