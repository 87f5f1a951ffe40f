package strictyaml

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	commoncfg "github.com/prometheus/common/config"
)

const (
	hiddenSecret  = "<secret>"
	byteOrderMark = "\ufeff"
)

// Secret is a credential, given either in the config or as the path of a file.
// Printing, logging or marshalling it never shows the value.
type Secret struct {
	// value is a pointer because fmt cannot call the methods of a Secret held
	// in an unexported field, and would print a string.
	value *string
	path  string
}

// NewSecret returns a Secret that holds value.
func NewSecret(value string) Secret {
	value = trimSecret(value)
	if value == "" {
		return Secret{}
	}
	return Secret{value: &value}
}

// NewSecretFile returns a Secret that is read from path at each use.
func NewSecretFile(path string) Secret { return Secret{path: path} }

// IsSet reports whether a value or a file was given.
func (s Secret) IsSet() bool { return s.value != nil || s.path != "" }

// Read returns the value without surrounding white space. A file is read on
// every call, so rotating it needs no reload. An empty value is an error.
func (s Secret) Read() (string, error) {
	if s.value != nil {
		return *s.value, nil
	}
	if s.path == "" {
		return "", errors.New("secret is not set")
	}
	data, err := ReadFile(s.path)
	if err != nil {
		return "", fmt.Errorf("read secret file: %w", err)
	}
	value := trimSecret(string(data))
	if value == "" {
		return "", fmt.Errorf("secret file %s is empty", s.path)
	}
	return value, nil
}

// Format implements fmt.Formatter, hiding the value under every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hiddenSecret) }

// MarshalText implements encoding.TextMarshaler, hiding the value.
func (Secret) MarshalText() ([]byte, error) { return []byte(hiddenSecret), nil }

func trimSecret(s string) string {
	return strings.TrimSpace(strings.TrimPrefix(s, byteOrderMark))
}

// notAPath matches a URL, a Slack token or a routing key. Under a _file key, one
// would be repeated by every error about the missing file.
var notAPath = regexp.MustCompile(`://|^xox[a-z][-.]|^xapp-\d|^[[:alnum:]]{32}$`)

// Secret reads key or its _file twin. check, if not nil, judges the value and
// must not repeat it. Trouble with a file is only a warning: the file may exist
// only where alertgate runs, and is read again at each use.
func (b *Block) Secret(key string, check func(string) error) Secret {
	inline, file := b.Get(key), b.Get(key+"_file")
	var secret Secret
	var complain func(string, ...any)
	switch {
	case inline.Present() && file.Present():
		file.Errorf("%s is set too; keep one of the two", key)
		return NewSecret(inline.Text(""))
	case inline.Present():
		secret, complain = NewSecret(inline.Name("")), inline.Errorf
	case file.Present() && notAPath.MatchString(file.Node.Value):
		file.Errorf("expected a path, but this looks like the secret itself; put it under %s", key)
		return NewSecret(file.Node.Value)
	case file.Present():
		secret, complain = NewSecretFile(commoncfg.JoinDir(b.file.Dir, file.Name(""))), file.Warnf
	}
	if !secret.IsSet() {
		return secret
	}
	text, err := secret.Read()
	if err != nil {
		complain("%v; the file must hold the secret by the time it is used", err)
	} else if check != nil {
		if err := check(text); err != nil {
			complain("%v", err)
		}
	}
	return secret
}

// RequiredSecret is Secret, but reports a mistake if neither key is set.
func (b *Block) RequiredSecret(key string, check func(string) error) (secret Secret) {
	if b.Cleanly(func() { secret = b.Secret(key, check) }) && !secret.IsSet() {
		b.Errorf("needs %s or %s_file; add one", key, key)
	}
	return secret
}
