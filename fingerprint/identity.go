package fingerprint

// Fingerprint names one problem: "fp", the version of the fields, a colon and
// 24 hex digits.
type Fingerprint string

// Value is what one field came to for an alert.
type Value struct {
	Name  string
	Value string
}
