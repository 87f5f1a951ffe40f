package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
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
	data, err := os.ReadFile(s.path)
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
