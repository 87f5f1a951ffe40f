package config

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// jsonEscape matches the two escapes that JSON has and the YAML library lacks,
// and an escaped backslash, so that what follows one is not taken for them.
var jsonEscape = regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// jsonToYAML makes a JSON file readable as YAML, line for line. Generators
// write an emoji as a surrogate pair. Any other file is returned as it is.
func jsonToYAML(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte(byteOrderMark))) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if err := json.Unmarshal([]byte(`"`+string(escape)+`"`), &text); err != nil || text == `\` {
			return escape
		}
		return []byte(text)
	})
}
