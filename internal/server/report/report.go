package report

import "time"

// Night is from the hour NightBegins to the hour NightEnds.
const (
	NightBegins = 22
	NightEnds   = 7
)

// AtNight goes by the time's own location.
func AtNight(t time.Time) bool {
	hour := t.Hour()
	return hour >= NightBegins || hour < NightEnds
}

// Report is the API's reply.
type Report struct {
	Period
	By   string `json:"by"`
	Zone string `json:"tz"`
	// Rows have the most pages first.
	Rows []Row `json:"rows"`
	// Previous is as long as the period, and ends where that begins.
	Previous Period   `json:"previous"`
	Advice   []Advice `json:"advice"`
	// AcknowledgementsSeen is false if a page may have been acknowledged at a pager that alertgate does not poll.
	AcknowledgementsSeen bool `json:"acknowledgements_seen"`
}

// Period is the figures of all rows together.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Complete is false if rows of the period may have expired, or could not be read.
	Complete   bool  `json:"complete"`
	Total      Row   `json:"total"`
	PagesByDay []Day `json:"pages_by_day"`
	// PagesByHour starts with Monday.
	PagesByHour [7][24]int `json:"pages_by_hour"`
}

// Day is one date in the query's zone.
type Day struct {
	Date       string `json:"date"`
	Pages      int    `json:"pages"`
	NightPages int    `json:"night_pages"`
}

// Row is the figures for one value of Query.By. docs/api-and-commands.md defines them.
type Row struct {
	Key                   string `json:"key"`
	Incidents             int    `json:"incidents"`
	Pages                 int    `json:"pages"`
	Posts                 int    `json:"posts"`
	NightPages            int    `json:"night_pages"`
	Acknowledged          int    `json:"acknowledged"`
	ClearedUnacknowledged int    `json:"cleared_unacknowledged"`
	SecondsToAcknowledge  *int   `json:"time_to_acknowledge_seconds"`
	SecondsToResolve      *int   `json:"time_to_resolve_seconds"`
	Saved                 int    `json:"saved"`
}
