package web

import (
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/incident"
)

func TestANoteIsOneBoundedLine(t *testing.T) {
	longest := strings.Repeat("é", incident.MaxNoteLength)
	for body, want := range map[string]string{
		"\ufeff" + `{"text": " Rotate\r\nthe logs "}`: "Rotate the logs",
		`{"text": "` + longest + `"}`:                 longest,
		`{"text": "` + longest + `x"}`:                "",
		`{"text": " \n"}`:                             "",
		`{"note": "misnamed"}`:                        "",
		`Rotate`:                                      "",
	} {
		request, refused := parseNote([]byte(body))
		if (refused != nil) != (want == "") || refused == nil && string(request.Text) != want {
			t.Errorf("%s gave %q, refused: %v", body, request.Text, refused)
		}
	}
}
