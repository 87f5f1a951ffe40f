package configtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShippedFilesPass(t *testing.T) {
	for _, dir := range []string{"../../../configs", "../../../examples"} {
		found := 0
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			// Those of Prometheus rules are promtool's.
			if err != nil || !strings.HasSuffix(path, "_test.yml") || strings.HasSuffix(entry.Name(), "rules_test.yml") {
				return err
			}
			found++
			if err := Run(t.Context(), path, t.Output()); err != nil {
				t.Error(err)
			}
			return nil
		})
		if err != nil || found == 0 {
			t.Errorf("%s: found %d test files, error %v", dir, found, err)
		}
	}
}

// outcome runs a test file against the default configuration.
func outcome(t *testing.T, text string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"c.yml": "", "t.yml": text} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	if err := Run(t.Context(), "t.yml", &out); err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}

const (
	header = "config_file: c.yml\ntests:\n- name: case\n"
	// The first expectation fits both notifications, and must leave the second its own.
	passing = header + `  until: 1m
  alerts:
  - {at: 0s, fire: {alertname: A}}
  - {at: 0s, fire: {alertname: B, code: 500}}
  notifications:
  - {at: 0s, destination: log, kind: Open}
  - {at: 0s, destination: log, kind: open, severity: ERROR, labels: {alertname: A}}
`
)

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":        passing,
		"CRLF":         strings.ReplaceAll(passing, "\n", "\r\n"),
		"BOM":          "\ufeff" + passing,
		"blank lines":  strings.ReplaceAll("\n"+passing, "\n", "\n\n"),
		"empty item":   passing + "  -\n",
		"tag":          strings.Replace(passing, "name: case", "name: !x case", 1),
		"merged alert": strings.NewReplacer("- {at: 0s, fire: {alertname: A}}", "- &a {at: 0s, fire: {alertname: A}}", "{at: 0s, dest", "{<<: *a, dest").Replace(passing),
		"separators":   "---\n" + passing + "---\n",
	} {
		if got := outcome(t, text); got != "t.yml: 1 passed\n" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestEveryPartOfAnExpectationCounts(t *testing.T) {
	for old, wrong := range map[string]string{
		"at: 0s, destination: log, kind: Open": "at: 1s, destination: log, kind: open",
		"kind: Open":                           "kind: remind",
		"ERROR":                                "warning",
		"labels: {alertname: A}":               "labels: {alertname: A, code: 500}",
		"severity: ERROR":                      "text: nowhere",
		"  until: 1m\n":                        "",
	} {
		if got := outcome(t, strings.Replace(passing, old, wrong, 1)); !strings.HasSuffix(got, "1 of 1 failed") {
			t.Errorf("with %q for %q: %s", wrong, old, got)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	alert := func(text string) string { return header + "  alerts:\n  - " + text + "\n" }
	fired := alert("{at: 0s, fire: {a: b}}")
	for _, c := range []struct{ text, want string }{
		{"", "t.yml:1: there are no tests"},
		{"config_file: c.yml\ntests: []", "t.yml:1: there are no tests"},
		{"rule_files: [rules.yml]", `t.yml:1: rule_files: unknown key; the keys here are config_file, tests`},
		{"config_file: c.yml\ntests:\n  name: x", "t.yml:2: tests: expected a list"},
		{header, "t.yml:3: tests[0]: a test needs alerts"},
		{header + "  name: again", `t.yml:4: tests[0].name: is already set on line 3`},
		{header + "\talerts: []", "invalid YAML"},
		{alert("{at: 5, fire: {a: b}}"), `t.yml:5: tests[0].alerts[0].at: expected a duration`},
		{alert("{fire: {a: b}}"), "t.yml:5: tests[0].alerts[0]: an alert needs at"},
		{alert("{at: 0s}"), "t.yml:5: tests[0].alerts[0]: an alert needs either fire or resolve"},
		{alert("{at: 0s, fire: {a=b}}"), `t.yml:5: tests[0].alerts[0].fire: "a=b" has no value`},
		{alert("{at: 0s, fire: {a: b}, repeat_every: 1m}"), "t.yml:5: tests[0].alerts[0]: this alert repeats for ever"},
		{alert("{at: 0s, fire: {a: b}, repeat_every: 1s}") + "  until: 1y", "t.yml:5: tests[0].alerts[0]: the test has over 100000 alerts"},
		{alert("{at: 2m, fire: {a: b}}") + "  until: 1m", "t.yml:5: tests[0].alerts[0]: this alert comes after"},
		{fired + "  notifications: [{at: 0s, destination: log, kind: page}]", `t.yml:6: tests[0].notifications[0].kind: expected one of open,`},
		{fired + "  notifications: [{at: 0s, destination: pd, kind: open}]", `t.yml:6: tests[0].notifications[0]: c.yml has no destination "pd"`},
		{fired + "---\n" + fired, "t.yml:7: a second YAML document"},
		{strings.Replace(fired, "c.yml", "absent.yml", 1), "t.yml: config_file: read config"},
	} {
		if got := outcome(t, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.text, got, c.want)
		}
	}
}
