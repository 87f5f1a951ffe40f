package replay

import (
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/server/report"
)

// Reach is what gets to people.
type Reach struct {
	// Pages are PagerDuty incidents opened or raised. Posts are Slack messages in a channel.
	Pages int `json:"pages"`
	Posts int `json:"posts"`
	// NightPages are those of Pages from 22:00 to 07:00, local time.
	NightPages int `json:"night_pages"`
}

func (r *Reach) add(more Reach) {
	r.Pages += more.Pages
	r.Posts += more.Posts
	r.NightPages += more.NightPages
}

func pageAt(at time.Time) Reach {
	if report.AtNight(at.Local()) {
		return Reach{Pages: 1, NightPages: 1}
	}
	return Reach{Pages: 1}
}

func reachOf(at time.Time, q *incident.Queued, d *config.Destination) Reach {
	switch incident.CountsAs(&q.Request, d.Traits()) {
	case incident.Page:
		return pageAt(at)
	case incident.Post:
		return Reach{Posts: 1}
	default:
		return Reach{}
	}
}
