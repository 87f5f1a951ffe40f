package incident

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// StormID names a storm, which may have pages at many destinations. It is stored.
type StormID string

// Hash orders an index of storms.
func (id StormID) Hash() uint64 { return xxhash.Sum64String(string(id)) }

// Width is how wide a storm was at some time.
type Width struct {
	ID                      StormID
	Since, At               time.Time
	Incidents, Destinations int

	where string // the by labels, in words
}

// String reads "38 incidents at 11 destinations in cluster=eu-1 since 03:02 UTC, as of 03:05".
// It is empty for a single incident.
func (w Width) String() string {
	if w.Incidents < 2 {
		return ""
	}
	destinations := fmt.Sprint(w.Destinations, " destinations")
	if w.Destinations == 1 {
		destinations = "1 destination"
	}
	return fmt.Sprintf("%d incidents at %s%s since %s UTC, as of %s", w.Incidents, destinations, w.where, w.Since.UTC().Format("15:04"), w.At.UTC().Format("15:04"))
}

func whereOf(by model.LabelSet) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(by)) {
		pairs = append(pairs, fmt.Sprintf("%s=%s", name, by[name]))
	}
	if len(pairs) == 0 {
		return ""
	}
	return " in " + clip.Text(strings.Join(pairs, ", "), maxNameBytes)
}

// widen takes a later width.
func (inc *Incident) widen(w Width) {
	switch {
	case w.ID == "":
	case w.ID != inc.Width.ID:
		inc.Width, inc.pagedInStorm = w, false
	case w.Incidents >= inc.Width.Incidents:
		inc.Width = w
	}
}

// ListedInStorm returns the storm in which the record has a page of its own, if any.
func (inc *Incident) ListedInStorm() StormID {
	if inc.Storm == nil && !inc.pagedInStorm {
		return ""
	}
	return inc.Width.ID
}

func (w *Width) wire(x *wire.Fields) {
	wire.Text(x, 1, &w.ID)
	x.Time(2, &w.Since)
	x.Time(3, &w.At)
	wire.Number(x, 4, &w.Incidents)
	wire.Number(x, 5, &w.Destinations)
	wire.Text(x, 6, &w.where)
}
