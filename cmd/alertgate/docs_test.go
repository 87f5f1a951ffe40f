package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsEveryCommandAndOnlyRealFlags(t *testing.T) {
	help, err := exec.CommandContext(t.Context(), "alertgate", "--help-long").Output()
	if err != nil {
		t.Fatal(err)
	}
	flag := regexp.MustCompile(`--(?:\[no-\])?([a-z](?:[\w.-]*\w)?)`)
	// flags has those of each command, and under "" those of all.
	flags, command := map[string][]string{}, ""
	_, listing, _ := strings.Cut(string(help), "\nCommands:\n")
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 0 && line[0] != ' ' {
			command = words[0]
			flags[command] = append(flags[command], "help")
		} else if m := flag.FindStringSubmatch(line); m != nil && strings.HasPrefix(words[0], "-") {
			flags[command], flags[""] = append(flags[command], m[1]), append(flags[""], m[1])
		}
	}

	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\\\n", "")
	}
	_, table, _ := strings.Cut(read("../../docs/api-and-commands.md"), "\n## Commands\n")
	table, _, _ = strings.Cut(table, "\n#")
	listed := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1), "")
	for command := range flags {
		if command != "" && command != "help" && !strings.Contains(listed, "`"+command+"`") {
			t.Errorf("the manual does not list the command %s", command)
		}
	}

	// A use is one of alertgate's command lines, or a flag that is quoted alone.
	use := regexp.MustCompile("(?m)(?:^|`|\\./)alertgate ([a-z][a-z-]*) ([^`|\n]*)|`(--[^` ]*)`")
	pages, _ := filepath.Glob("../../docs/*.md") // the pattern is valid
	checked := 0
	for _, page := range append(pages, "../../README.md") {
		for _, m := range use.FindAllStringSubmatch(read(page), -1) {
			for _, name := range flag.FindAllStringSubmatch(m[2]+m[3], -1) {
				if checked++; !slices.Contains(flags[m[1]], name[1]) {
					t.Errorf("%s: there is no --%s, in %s", page, name[1], m[0])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no flag was found in the manual")
	}
}
