package alertmanager

import (
	"context"
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
)

// maxSenders bounds the externalURLs that are kept for a cluster. Past it, each
// member records the cluster that listed it.
const maxSenders = 256

// senderList is stored, so that it outlasts a restart and replicas share it.
type senderList []string

func (s *senderList) wire(c *wire.Codec) {
	wire.Slice(c, (*[]string)(s), func(sender *string, c *wire.Codec) { wire.String(c, sender) })
}

// What cannot be read is learned again.
func decodeSenders(head []byte) senderList {
	var s senderList
	if wire.Decode(head, s.wire) != nil {
		return nil
	}
	return s
}

func (c *cluster) key() string { return fmt.Sprintf("alertmanager/%08x", c.source) }

// senders returns the externalURLs that stand for the cluster.
func (c *cluster) senders(ctx context.Context, s store.Store) ([]string, error) {
	head, err := store.Get(ctx, s, c.key())
	return slices.Concat(c.URLs, decodeSenders(head)), err
}

func (c *cluster) remember(ctx context.Context, s store.Store, senders []string) error {
	return store.Update(ctx, s, c.key(), func(head []byte) ([]byte, error) {
		known := decodeSenders(head)
		for _, sender := range senders {
			if len(known) < maxSenders && !slices.Contains(known, sender) {
				known = append(known, sender)
			}
		}
		return wire.Encode(len(head), known.wire), nil
	})
}

// learn stores the externalURLs of listed members, and returns listings that have them.
func (p *Plan) learn(ctx context.Context, s store.Store, listings []incident.Listing, incidents []*incident.Incident) ([]incident.Listing, error) {
	listings = slices.Clone(listings)
	for i := range listings {
		c, l := &p.clusters[i], &listings[i]
		var found []string
		for _, inc := range incidents {
			found = append(found, inc.NewSenders(l)...)
		}
		if len(found) == 0 || len(l.Senders) >= len(c.URLs)+maxSenders {
			continue
		}
		err := c.remember(ctx, s, found)
		if err == nil {
			l.Senders, err = c.senders(ctx, s)
		}
		if err != nil {
			return nil, err
		}
	}
	return listings, nil
}
