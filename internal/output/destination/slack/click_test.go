package slack

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func FuzzParseClick(f *testing.F) {
	const click = `{"type":"block_actions","user":{"id":"U1","username":"a\n\u001b<!here>"},"container":{"message_ts":"1.2"},"actions":[
		{"block_id":"alertgate/fp1:ab/0/1700000000000/0","action_id":"snooze","selected_option":{"value":"1h"},"action_ts":"1700000060.000200"}]}`
	if _, err := ParseClick([]byte(click)); err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{click, strings.Replace(click, "1h", "-1h", 1), strings.Replace(click, "1700000000000", "0", 1), `{"type":"block_actions"}`, "null", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		c, err := ParseClick(payload)
		if err == nil && (c.Fingerprint == "" || c.OpenedAt.IsZero() || c.At.IsZero() || (c.Control == Snooze) != (c.For > 0) || c.For > 72*time.Hour ||
			len(c.User) > maxUserBytes || !utf8.ValidString(c.User) || strings.ContainsFunc(c.User, unicode.IsControl)) {
			t.Errorf("accepted %+v", c)
		}
	})
}

func TestOnlySlackAndTheAPIsHostGetResponses(t *testing.T) {
	for address, want := range map[string]bool{
		"https://hooks.slack.com/actions/1": true, "https://proxy.example/actions/1": true,
		"http://hooks.slack.com/actions/1": false, "https://hooks.slack.com.example/": false, "https://hooks.slack.com@other.example/": false,
		"http://proxy.example/": false, "https://proxy.example:8443/": false, "": false,
	} {
		if got := (App{APIURL: "https://proxy.example/api"}).trusts(address); got != want {
			t.Errorf("%q: got %v", address, got)
		}
	}
}
