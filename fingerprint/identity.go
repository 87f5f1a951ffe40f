package fingerprint

import (
	"strconv"
	"strings"
)

const (
	versionPrefix = "fp"
	hashBytes     = 12
)

// Fingerprint names one problem: "fp", the version of the fields, a colon and
// 24 hex digits.
type Fingerprint string

// Version returns the version of the fields that made f, or 0 if f is malformed.
func (f Fingerprint) Version() int {
	rest, prefixed := strings.CutPrefix(string(f), versionPrefix)
	number, hash, _ := strings.Cut(rest, ":")
	if !prefixed || len(hash) != 2*hashBytes || strings.Trim(hash, "0123456789abcdef") != "" {
		return 0
	}
	version, err := strconv.Atoi(number)
	if err != nil || number[0] < '1' { // A sign or a leading zero.
		return 0
	}
	return version
}

// Identity shows how an alert came by its fingerprint.
type Identity struct {
	Fingerprint Fingerprint
	// Fields holds the fields that apply to the alert, in order, empty ones included.
	Fields []Value
	// Hashed is the string that the fingerprint is the hash of.
	Hashed string
	// Missing names the first required field that has no value. If there is
	// one, all labels but the severity were hashed instead of the fields.
	Missing string
}

// Value is what one field came to for an alert.
type Value struct {
	Name  string
	Value string
}
