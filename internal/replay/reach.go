package replay

import (
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/notification"
)

const nightBegins, nightEnds = 22, 7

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
	if hour := at.Local().Hour(); hour >= nightBegins || hour < nightEnds {
		return Reach{Pages: 1, NightPages: 1}
	}
	return Reach{Pages: 1}
}

// reachOf leaves out what a provider makes an edit of, or a reply in a thread.
func reachOf(at time.Time, q *incident.Queued, d *config.Destination) Reach {
	traits := d.Provider.Traits() // a bot threads its reminders even if it is sent no closings
	fresh := isPage(q) || q.Kind == notification.Notice
	followUp := q.Kind == notification.Remind || q.Kind == notification.Close && !d.OmitsClosings
	switch {
	case traits.Medium == notification.Pager && fresh:
		return pageAt(at)
	case traits.Medium == notification.Chat && (fresh || followUp && !traits.Edits):
		return Reach{Posts: 1}
	}
	return Reach{}
}
