package slackclicks

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/output/destination"
)

// socket keeps one app token connected.
type socket struct {
	receiver *Receiver
	token    string
	sources  atomic.Pointer[[]source] // those that have the token; never empty
	appID    atomic.Pointer[string]   // nil until Slack has said it
	open     atomic.Int32             // connections: two while one replaces the other
	failure  atomic.Pointer[string]   // why the latest attempt or connection ended
	stop     context.CancelFunc
}

// Health is zero unless a destination should have a Socket Mode connection, and an attempt at one has failed.
type Health struct {
	FailingSince time.Time `json:"failing_since,omitzero"`
	Error        string    `json:"error,omitzero"`
}

// Health is that of this replica's own connection.
func (r *Receiver) Health(destination string) Health { return (*r.health.Load())[destination] }

// Run keeps a Socket Mode connection for each app token in force, until ctx ends.
func (r *Receiver) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	ticker := time.NewTicker(r.timing.watch)
	defer ticker.Stop()
	sockets := map[string]*socket{}
	var tokens map[string]string
	for {
		before := tokens
		var holders map[string][]source
		tokens, holders = r.plan.Load().appTokens(before)
		for token, s := range sockets {
			if holders[token] == nil {
				s.stop()
				delete(sockets, token)
			}
		}
		for token, sources := range holders {
			if s := sockets[token]; s != nil {
				s.sources.Store(&sources)
				continue
			}
			lifetime, stop := context.WithCancel(ctx)
			s := &socket{receiver: r, token: token, stop: stop}
			s.sources.Store(&sources)
			sockets[token] = s
			loops.Go(func() { s.keepConnected(lifetime) })
		}
		r.sockets.Store(new(slices.Collect(maps.Values(sockets))))
		r.showConnected(before, tokens, sockets)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// appTokens returns the token of each destination that has one, and the reverse. While
// a file cannot be read, as when it is being rewritten, the token stays as it was before.
func (p Plan) appTokens(before map[string]string) (tokens map[string]string, holders map[string][]source) {
	tokens, holders = map[string]string{}, map[string][]source{}
	for _, s := range p {
		if !s.AppToken.IsSet() {
			continue
		}
		token, err := s.AppToken.Read()
		if err != nil {
			token = before[s.destination.Name]
		}
		if tokens[s.destination.Name] = token; token != "" {
			holders[token] = append(holders[token], s)
		}
	}
	return tokens, holders
}

func (r *Receiver) showConnected(before, tokens map[string]string, sockets map[string]*socket) {
	for name := range before {
		if _, kept := tokens[name]; !kept {
			r.connected.DeleteLabelValues(name)
		}
	}
	health := map[string]Health{}
	for name, token := range tokens {
		open, failure := int32(0), new("the app token cannot be read")
		if s := sockets[token]; s != nil {
			open, failure = s.open.Load(), s.failure.Load()
		}
		r.connected.WithLabelValues(name).Set(float64(min(open, 1)))
		if open == 0 && failure != nil {
			health[name] = Health{cmp.Or(r.Health(name).FailingSince, time.Now().UTC()), *failure}
		}
	}
	r.health.Store(&health)
}

// sourcesOfApp returns the destinations whose clicks Slack may send here, its own first. A click goes to any
// connection of the app, also from a destination with another app token, or with the bot's token alone.
func (s *socket) sourcesOfApp() []source {
	sources := slices.Clone(*s.sources.Load())
	for _, other := range *s.receiver.sockets.Load() {
		if ours, theirs := s.appID.Load(), other.appID.Load(); other != s && ours != nil && theirs != nil && *ours != "" && *ours == *theirs {
			sources = append(sources, *other.sources.Load()...)
		}
	}
	bots := map[string]bool{}
	for _, known := range sources {
		if token, err := known.Token.Read(); err == nil {
			bots[token] = true
		}
	}
	for _, other := range *s.receiver.plan.Load() {
		if token, _ := other.Token.Read(); bots[token] {
			sources = append(sources, other)
		}
	}
	return sources
}

// keepConnected never gives up, since even a refused token can be mended in Slack.
func (s *socket) keepConnected(ctx context.Context) {
	var connections sync.WaitGroup
	defer connections.Wait()
	timing, logger := s.receiver.timing, s.receiver.opts.Logger
	var backoff time.Duration
	for {
		began, from := time.Now(), (*s.sources.Load())[0]
		// A connection that Slack is about to end goes on serving while the next is made.
		ending := make(chan error, 1)
		report := func(why error) {
			select {
			case ending <- why:
			default:
			}
		}
		connections.Go(func() { report(s.serve(ctx, from, report)) })
		why := <-ending
		if ctx.Err() != nil {
			return
		}

		if backoff = max(when.Doubled(backoff, 1, timing.maxBackoff), timing.minBackoff); time.Since(began) > timing.maxBackoff {
			backoff = 0
		}
		wait := backoff/2 + rand.N(backoff/2+1)
		if failure, ok := errors.AsType[*destination.Failure](why); ok {
			wait = max(wait, failure.RetryAfter)
		}
		s.failure.Store(new(why.Error()))
		if !errors.Is(why, errRefresh) {
			logger.Warn("No Socket Mode connection to Slack", "destination", from.destination.Name, "retry_in", wait, "err", why)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
