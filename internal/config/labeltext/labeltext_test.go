package labeltext

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryFormGivesTheSameLabels(t *testing.T) {
	const set = `{"team": "pay ments", "severity": "page"}`
	for _, text := range []string{
		`team='pay ments' severity='page'`, `team=“pay ments”, severity=‘page’`, `team=="pay ments";severity==page`,
		`ALERTS{alertstate="firing", team="pay ments", severity="page"} 1`, `{"team"="pay ments",severity=page}`,
		"Labels:\n - team = pay ments\n - severity = page\nAnnotations:\n - summary = x=1\nSource: http://p/?a=b",
		"Labels: team=pay ments, severity=page", "Labels: severity=page, team=pay ments\n",
		"- team = pay ments - severity = page", `{'team': 'pay ments', 'severity': 'page'}`, set,
		`[{"labels": ` + set + `, "status": {"state": "active"}, "receivers": [{"name": "r"}]}]`,
		`{"receiver": "r", "alerts": [{"labels": ` + set + `, "annotations": {"summary": "x"}}]}`,
	} {
		alert, err := ReadAlert(text)
		if got := alert.Labels.String(); err != nil || got != `{severity="page", team="pay ments"}` || strings.Contains(text, "receiver") != (fmt.Sprint(alert.Receivers) == "[r]") {
			t.Errorf("ReadAlert(%q) = %v, %v", text, alert, err)
		}
		search, err := ReadSearch(text)
		if err != nil || len(search.Matchers) != 2 || !search.Matchers.Matches(alert.Labels) {
			t.Errorf("ReadSearch(%q) = %v, %v", text, search, err)
		}
	}
}

func TestAPairAloneOnItsLineMayHaveSpaces(t *testing.T) {
	for _, text := range []string{"\uFEFFa=it's full, sadly\r\n\r\nb=http://h/?x=1\r\nc=", "a: it's full, sadly\nb: http://h/?x=1"} {
		if alert, err := ReadAlert(text); err != nil || alert.Labels.String() != `{a="it's full, sadly", b="http://h/?x=1"}` {
			t.Errorf("ReadAlert(%q) = %v, %v", text, alert, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`a=b c d=e`: `"c"`, `a=~b`: "=~", `a="b`: "not closed", `{a="b"`: "not closed", `a="b"c`: `"c"`, `a=1 a=2`: "twice",
		`up{a="b"}`: `"up"`, `a>=1`: "a>=1", `=b`: "=b", `{"a": 1}`: `"a"`, `{"alerts": [{}, {}]}`: "2 alerts",
		`{"labels": {`: "JSON", `{'labels': {'a': 'b'}}`: "nested", strings.Repeat("a", MaxBytes+1): "over",
	} {
		if _, err := ReadAlert(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ReadAlert(%.40q): %v, want %s", text, err, want)
		}
	}
}

func TestReadSearch(t *testing.T) {
	for text, want := range map[string]string{
		`disk pod=checkout-000 full`:  `["disk" "full"] {pod="checkout-000"} <nil>`,
		`"is full" a=~"db\d" AND b!=`: `["is full"] {a=~"db\\d",b!=""} <nil>`,
		`[FIRING:1] error: load > 5`:  `["[FIRING:1]" "error:" "load" ">" "5"] {} <nil>`,
		`a=1 OR a=2`:                  `"OR" is not understood`,
		`a=~"("`:                      `"a": error parsing regexp`,
	} {
		search, err := ReadSearch(text)
		if got := fmt.Sprintf("%q %v %v", search.Words, search.Matchers, err); !strings.Contains(got, want) {
			t.Errorf("ReadSearch(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestTextThatIsNotWhollyMatchersIsProse(t *testing.T) {
	for text, want := range map[string]bool{
		`user_id=42 not found`: true, `List<String> is null`: true, `[NEW ERROR] 'tis a=>b`: true, `disk team=a`: true,
		`team=a severity=critical`: false, `a=1 OR a=2`: false, `team='a`: false, `{"a": "b"}`: false, ``: false,
	} {
		if IsProse(text) != want {
			t.Errorf("IsProse(%q) is not %v", text, want)
		}
	}
}
