package incidents

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/client"
	"github.com/alertgate/alertgate/internal/core/incident"
)

func TestEveryPageIsReadAndEveryOutcomeTold(t *testing.T) {
	row := func(name string) string { return fmt.Sprintf(`{"fingerprint": %q, "severity": "warning"}`, name) }
	pages := map[string]string{
		"":  `{"incidents": [` + row("worse") + `], "next": "1"}`,
		"1": `{"incidents": [], "next": "2"}`,
		"2": `{"incidents": [` + strings.Join([]string{row("worse"), row("partly"), row("ignored"), row("login"), row("last")}, ",") + `]}`,
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/incidents", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, pages[r.FormValue("cursor")]) })
	mux.HandleFunc("POST /api/v1/incidents/{name}/acknowledge", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"by":"Ada","severity":"warning"}` {
			t.Errorf("the body is %s", body)
		}
		switch r.PathValue("name") {
		case "worse":
			http.Error(w, `{"error": "more severe"}`, http.StatusConflict)
		case "partly":
			fmt.Fprint(w, `{"acknowledged": {"by": "Ada", "at": "2026-01-01T00:00:00Z", "not_covered": ["pager"]}}`)
		case "ignored":
			fmt.Fprint(w, row("ignored"))
		default:
			fmt.Fprint(w, "<html>Sign in")
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	api, err := client.New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	found, err := Find(t.Context(), api, nil)
	want := []string{"409: more severe", "acknowledged by Ada; nobody has answered for pager", "does not show it", "not known whether", "not tried"}
	if err != nil || len(found) != len(want) {
		t.Fatalf("found %d incidents, %v", len(found), err)
	}
	for result := range (Action{Verb: incident.Acknowledge, By: "Ada"}).Apply(t.Context(), api, found) {
		if !strings.Contains(result.String(), want[0]) {
			t.Errorf("%s lacks %q", result, want[0])
		}
		want = want[1:]
	}
	if len(want) > 0 {
		t.Errorf("nothing said %q", want)
	}
}

func TestAMatcherDoesNotAnswerAWholeStorm(t *testing.T) {
	found := []*Incident{{Fingerprint: "page", Storm: true}, {Fingerprint: "folded"}}
	for matchers, want := range map[string]int{"team=red": 1, "page": 0, "": 0} {
		if chosen, spared := SpareStorms(found, strings.Fields(matchers)); len(spared) != want || len(chosen) != 2-want || want > 0 && !spared[0].Storm {
			t.Errorf("%q chose %d and spared %d", matchers, len(chosen), len(spared))
		}
	}
}
