package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

// The JSON names in this file are promised to API clients.

type historyJSON struct {
	Episodes []episodeJSON `json:"episodes"`
	// History sums up all the episodes before the latest, as its opening did.
	History string   `json:"history,omitzero"`
	Note    noteJSON `json:"note,omitzero"`
}

type episodeJSON struct {
	Since          time.Time `json:"since"`
	ClearedAt      time.Time `json:"cleared_at"`
	Ending         string    `json:"ending"`
	Pages          int       `json:"pages"`
	AcknowledgedBy string    `json:"acknowledged_by,omitzero"`
	Note           string    `json:"note,omitzero"`
	NoteBy         string    `json:"note_by,omitzero"`
}

type noteJSON struct {
	Text string    `json:"text"`
	By   string    `json:"by,omitzero"`
	At   time.Time `json:"at"`
}

func historyOf(inc *incident.Incident) historyJSON {
	sum := inc.History()
	h := historyJSON{Episodes: []episodeJSON{}, History: message.Recurrence(sum), Note: noteJSON(sum.Note)}
	for _, e := range inc.PastEpisodes() {
		h.Episodes = append(h.Episodes, episodeJSON{e.Since, e.ClearedAt, e.Ending.String(), e.Pages, message.Line(e.AcknowledgedBy, maxLoggedNameBytes), e.Note.Text, e.Note.By})
	}
	return h
}

type noteRequest struct {
	Text scalar               `json:"text"`
	By   scalar               `json:"by"`
	Via  notification.Channel `json:"via"`
}

func parseNote(body []byte) (request noteRequest, refused *refusal) {
	const want = `want a JSON object such as {"text": "Rotate the logs", "by": "Ada"}`
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &request); err != nil {
		return request, &refusal{http.StatusBadRequest, want + ": " + err.Error()}
	}
	request.Text = scalar(message.Line(string(request.Text), math.MaxInt32))
	switch length := utf8.RuneCountInString(string(request.Text)); {
	case length == 0:
		return request, &refusal{http.StatusBadRequest, "the note has no text; " + want}
	case length > incident.MaxNoteLength:
		return request, &refusal{http.StatusBadRequest, fmt.Sprintf("a note has at most %d characters, and this one has %d", incident.MaxNoteLength, length)}
	}
	return request, nil
}

// addNote answers with the incident.
func (s *server) addNote(w http.ResponseWriter, r *http.Request) {
	request, refused := withBody(s, w, r, parseNote)
	if refused != nil {
		refused.reply(w)
		return
	}
	inc := s.findIncident(w, r)
	if inc == nil {
		return
	}
	by := message.Line(s.actor(r, incident.Action{By: string(request.By), Via: request.Via}), maxLoggedNameBytes)
	switch outcome, err := s.Engine.Gate.Act(r.Context(), inc.Fingerprint, incident.AddNote{Text: string(request.Text), By: by}); {
	case err != nil:
		replyUnavailable(w, err)
	case outcome.Result == incident.NothingToDo:
		replyError(w, http.StatusConflict, "a storm page takes no note; leave it on one of its incidents")
	default:
		if outcome.Result == incident.Applied {
			s.Logger.Info("Left a note on an incident", "fingerprint", inc.Fingerprint, "by", by, "from", r.RemoteAddr)
		}
		s.getIncident(w, r)
	}
}
