package replay

import (
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
	"github.com/alertgate/alertgate/routing"
)

// counterparts finds the destination that takes the place of each of Alertmanager's integrations.
type counterparts struct {
	router *routing.Router
	// audiences and media have the pagers and chats. Those with one address are one audience.
	audiences map[string]audience
	media     map[string]notification.Medium
	moved     map[*amconfig.Integration]counterpart
	// taken has the audiences that an address or a name gives to some integration.
	taken map[audience]bool
}

type counterpart struct {
	// imported is the name that import gives it.
	imported string
	medium   notification.Medium
	// audience is zero if no destination has its address or that name.
	audience audience
}

func newCounterparts(m Migration, cfg *config.Config) *counterparts {
	c := &counterparts{
		router: cfg.Router, audiences: map[string]audience{}, media: map[string]notification.Medium{},
		moved: map[*amconfig.Integration]counterpart{}, taken: map[audience]bool{},
	}
	byPlace := map[string]audience{}
	for i := range cfg.Destinations {
		d := &cfg.Destinations[i]
		medium := d.Traits().Medium
		if medium != notification.Pager && medium != notification.Chat {
			continue
		}
		who, shared := byPlace[placeOf(d)]
		if !shared {
			who = audience{name: d.Name}
		}
		if place := placeOf(d); place != "" {
			byPlace[place] = who
		}
		c.audiences[d.Name], c.media[d.Name] = who, medium
	}

	imported := map[string]counterpart{}
	for i := range m.Imported.Destinations {
		d := &m.Imported.Destinations[i]
		found := counterpart{d.Name, d.Traits().Medium, byPlace[placeOf(d)]}
		if found.audience == (audience{}) && c.media[d.Name] == found.medium {
			found.audience = c.audiences[d.Name]
		}
		imported[d.Name], c.taken[found.audience] = found, true
	}
	for _, move := range m.moves {
		for i, name := range move.ByIntegration {
			if name != "" {
				c.moved[&m.Before.Receiver(move.Receiver).Integrations[i]] = imported[name]
			}
		}
	}
	return c
}

// placeOf is empty if the destination's secret is not on this machine.
func placeOf(d *config.Destination) string {
	address, err := d.Provider.Address()
	if err != nil || !d.Provider.UsesHTTP() { // a shadow's logs have one address, and stand for different people
		return ""
	}
	return address.Place
}

// of returns who is to get a notification about an alert, unless its integration stays.
// Where no address or name tells, the routes do. They never give it another integration's
// destination, so a page that goes to the wrong team counts as not sent.
func (c *counterparts) of(n *ammodel.Notification, labels model.LabelSet) (who audience, moved bool) {
	own, moved := c.moved[n.Integration]
	if !moved || own.audience != (audience{}) {
		return own.audience, moved
	}
	var free []audience
	for _, target := range c.router.RouteVia(routing.Via{Receiver: n.Receiver.Name}, labels, c.router.Severity(labels)) {
		if who := c.audiences[target.Destination]; c.media[target.Destination] == own.medium && !c.taken[who] && !slices.Contains(free, who) {
			free = append(free, who)
		}
	}
	// Each of the receiver's integrations needs a destination of its own.
	for i := range n.Receiver.Integrations {
		switch other := c.moved[&n.Receiver.Integrations[i]]; {
		case len(free) == 0:
		case other == own:
			return free[0], true
		case other.medium == own.medium && other.audience == (audience{}):
			free = free[1:]
		}
	}
	return audience{name: own.imported}, true
}
