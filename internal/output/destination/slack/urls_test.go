package slack

import "testing"

func TestURLsBecomeLinksThatShowTheirAddress(t *testing.T) {
	for text, want := range map[string]string{
		"See https://a.example/d?x=1&y=2.":        "See <https://a.example/d?x=1&amp;y=2>.",
		"(https://a.example/w_(b)), then":         "(<https://a.example/w_(b)>), then",
		"https://a.example/?q=a|b":                "<https://a.example/?q=a%7Cb>",
		"[http://a.example](http://b.example)":    "[<http://a.example>](http://b.example)",
		"<https://a.example|Runbook> <!here>":     "&lt;<https://a.example>|Runbook&gt; &lt;!here&gt;",
		"https://a.example/><!here>":              "<https://a.example/>&gt;&lt;!here&gt;",
		"https://wiki.example@a.example http://.": "https://wiki.example@a.example http://.",
		"`http://a.example` http://a.exam…":       "`http://a.example` http://a.exam…",
	} {
		if got := linkURLs(toEntities.Replace(text)); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
	r, _ := renderer(t, "", "<{{ .Incident.URL }}|page> https://a.example/?a=1&b=2")
	if got, want := newStyle(mrkdwn, false).compose(r, opening(1)).text, "<https://gate.example/incidents/fp1:ab|page> <https://a.example/?a=1&amp;b=2>"; got != want {
		t.Errorf("a template gave %q, want %q", got, want)
	}
}
