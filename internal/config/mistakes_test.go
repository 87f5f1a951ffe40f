package config_test

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
)

var update = flag.Bool("update", false, "rewrite the messages in "+mistakesPath)

const (
	mistakesPath = "testdata/mistakes.txt"
	// password stands for a secret in the cases. No message may repeat it.
	password = "s3cr3t"
)

// mistake is a case of mistakesPath: "=== name", a config, "--->" and its messages.
type mistake struct{ name, yaml, messages string }

func readMistakes(tb testing.TB) []mistake {
	tb.Helper()
	var mistakes []mistake
	for _, text := range strings.Split(readFile(tb, mistakesPath), "=== ")[1:] {
		var m mistake
		m.name, text, _ = strings.Cut(text, "\n")
		m.yaml, text, _ = strings.Cut(text, "--->\n")
		m.messages = strings.TrimSpace(text)
		mistakes = append(mistakes, m)
	}
	return mistakes
}

func messagesOf(yaml, dir string) string {
	cfg, err := config.Parse([]byte(yaml), "c.yml", dir)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, warning := range cfg.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

func TestEachMistakeHasItsMessage(t *testing.T) {
	t.Parallel()
	var rewritten []string
	for _, m := range readMistakes(t) {
		got := messagesOf(m.yaml, "testdata")
		rewritten = append(rewritten, fmt.Sprintf("=== %s\n%s--->\n%s\n", m.name, m.yaml, got))
		if got == "" || strings.Contains(got, password) || (got != m.messages && !*update) {
			t.Errorf("%s:\n got: %s\nwant: %s", m.name, got, m.messages)
		}
	}
	if *update {
		writeFile(t, mistakesPath, strings.Join(rewritten, "\n"))
	}
}

func TestAnAliasBombIsRefused(t *testing.T) {
	t.Parallel()
	var bomb strings.Builder
	bomb.WriteString("route:\n  routes:\n  - &r0 {}\n")
	for i := range 40 {
		fmt.Fprintf(&bomb, "  - &r%d {routes: [*r%[2]d, *r%[2]d]}\n", i+1, i)
	}
	if got := messagesOf(bomb.String(), ""); !strings.Contains(got, "once its aliases are expanded") {
		t.Errorf("got %.200q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(readFile(f, "../../configs/alertgate.yml"))
	for _, m := range readMistakes(f) {
		f.Add(m.yaml)
	}
	located := regexp.MustCompile(`^(warning: )?c\.yml:\d+: `)
	outsidePath := regexp.MustCompile(`(^|[\s"',\[{:])/([^/]|$)|\.\.|\\`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, yaml string) {
		if strings.Contains(yaml, "_file") && outsidePath.MatchString(yaml) {
			t.Skip("could name a file outside the test's directory")
		}
		for line := range strings.Lines(messagesOf(yaml, dir)) {
			if !located.MatchString(line) {
				t.Fatalf("message without file and line: %q", line)
			}
		}
	})
}
