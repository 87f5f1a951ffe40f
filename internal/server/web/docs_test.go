package web

import (
	"cmp"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualListsEveryRouteWithItsRight(t *testing.T) {
	page, err := os.ReadFile("../../../docs/api-and-commands.md")
	if err != nil {
		t.Fatal(err)
	}
	names := map[right]string{administer: "admin", respond: "respond", read: "read", send: "send", public: "none"}
	mux, unlisted := http.NewServeMux(), map[string]string{}
	for _, route := range new(server).routes() {
		mux.Handle(route.pattern, route.handle)
		unlisted[route.pattern] = names[route.needs]
	}
	// A route that ends in a slash takes any path below it, which would hide a mistake.
	find := func(method, target string) string {
		_, pattern := mux.Handler(localRequest(method, target, nil))
		if strings.HasSuffix(target, "/") || !strings.HasSuffix(pattern, "/") {
			return pattern
		}
		return ""
	}

	_, table, _ := strings.Cut(string(page), "\n## Routes\n")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, row := range regexp.MustCompile(`(?m)^\|(.*)\| (\w+) \|$`).FindAllStringSubmatch(table, -1) {
		// A path may leave out the method and the folder of the one before it.
		var method, previous string
		for _, span := range regexp.MustCompile("`(?:([A-Z]+) )?(/[^`]*)`").FindAllStringSubmatch(row[1], -1) {
			method = cmp.Or(span[1], method)
			target := span[2]
			if find(method, target) == "" {
				target = path.Dir(previous) + target
			}
			pattern := find(method, target)
			if got := unlisted[pattern]; got != row[2] {
				t.Errorf("the manual gives %s %s the right %q, but the right of the route that is left for it is %q", method, span[2], row[2], got)
			}
			previous = target
			delete(unlisted, pattern)
		}
	}
	for pattern := range unlisted {
		t.Errorf("the manual does not list %s", pattern)
	}
}
