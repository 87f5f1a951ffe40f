package redisstore

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// primary is the client of one server, which another may replace under the same
// name. Once a connection shows the server to be frozen or demoted, the whole pool
// is replaced: each of the others would cost one more failed call.
type primary struct {
	options redis.UniversalOptions

	mu     sync.Mutex
	pool   *redis.Client
	closed bool
}

func newPrimary(options redis.UniversalOptions) *primary {
	p := &primary{options: options}
	p.pool = p.newPool()
	return p
}

func (p *primary) newPool() *redis.Client {
	pool := redis.NewClient(p.options.Simple())
	pool.AddHook(onLostPrimary(func() { p.replace(pool, exchangeTimeout) }))
	return pool
}

func (p *primary) current() *redis.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pool
}

// replace retires old, unless that has happened. Its calls get grace to finish.
func (p *primary) replace(old *redis.Client, grace time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pool == old && !p.closed {
		p.pool = p.newPool()
		time.AfterFunc(grace, func() { _ = old.Close() })
	}
}

func (p *primary) Pipeline() redis.Pipeliner { return p.current().Pipeline() }

func (p *primary) ForEachMaster(ctx context.Context, f func(context.Context, *redis.Client) error) error {
	return f(ctx, p.current())
}

func (p *primary) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	return p.current().Close()
}

// onLostPrimary is a hook that is called when a pipeline times out or meets a replica.
type onLostPrimary func()

func (onLostPrimary) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (onLostPrimary) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (lost onLostPrimary) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		err := next(ctx, commands)
		for _, command := range commands {
			if showsLostPrimary(command.Err()) {
				lost()
				break
			}
		}
		return err
	}
}

func showsLostPrimary(err error) bool {
	if err == nil {
		return false
	}
	netErr, ok := errors.AsType[net.Error](err)
	return (ok && netErr.Timeout()) || redis.IsReadOnlyError(err)
}
