package redisstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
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

func (p *primary) MasterForKey(context.Context, string) (*redis.Client, error) {
	return p.current(), nil
}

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

const (
	sentinelInterval = 250 * time.Millisecond
	sentinelTimeout  = time.Second
)

// Sentinel says whom to ask for the primary, and which of its databases to use.
type Sentinel struct {
	Addresses  []string // host:port
	MasterName string
	DB         int

	// Username and Password are for the Sentinels themselves. Password is called
	// for each new connection.
	Username string
	Password func() (string, error)
}

// sentinelWatch keeps a primary pointed at the server that the Sentinels name.
//
// It asks them all. go-redis's failover client listens to one, and so misses the
// failover if that one freezes or is cut off together with the old primary.
type sentinelWatch struct {
	primary    *primary
	masterName string
	sentinels  []*redis.Client
	logger     *slog.Logger

	asked  chan struct{} // closed once latest is set
	latest atomic.Pointer[answer]
}

// answer is where a Sentinel sees the primary. Each failover raises the epoch.
type answer struct {
	address string
	epoch   uint64
	err     error
}

func newSentinelWatch(s Sentinel, options redis.UniversalOptions, logger *slog.Logger) *sentinelWatch {
	w := &sentinelWatch{masterName: s.MasterName, logger: logger, asked: make(chan struct{})}
	for _, address := range s.Addresses {
		own := clientOptions(options.Dialer, credentials(s.Username, s.Password, ""))
		own.Addrs = []string{address}
		w.sentinels = append(w.sentinels, redis.NewClient(own.Simple()))
	}
	dial := options.Dialer
	options.Addrs, options.DB = []string{s.MasterName}, s.DB
	options.Dialer = func(ctx context.Context, network, _ string) (net.Conn, error) {
		address, err := w.address(ctx)
		if err != nil {
			return nil, fmt.Errorf("ask the Sentinels for %q: %w", w.masterName, err)
		}
		return dial(ctx, network, address)
	}
	w.primary = newPrimary(options)
	return w
}

func (w *sentinelWatch) address(ctx context.Context) (string, error) {
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-w.asked:
		latest := w.latest.Load()
		return latest.address, latest.err
	}
}

func (w *sentinelWatch) run(ctx context.Context) {
	view := newSentinelView(len(w.sentinels))
	w.latest.Store(view.update(w.askAll(ctx)))
	close(w.asked)
	for pause(ctx, sentinelInterval) {
		next := view.update(w.askAll(ctx))
		last := w.latest.Swap(next)
		if next.address != last.address {
			w.logger.Info("Sentinel names a new Redis primary", "address", next.address)
			w.primary.replace(w.primary.current(), 0)
		}
	}
	for _, sentinel := range w.sentinels {
		_ = sentinel.Close() // It was only read from.
	}
}

func (w *sentinelWatch) askAll(ctx context.Context) []answer {
	ctx, cancel := context.WithTimeout(ctx, sentinelTimeout)
	defer cancel()
	answers := make([]answer, len(w.sentinels))
	var asking sync.WaitGroup
	for i, sentinel := range w.sentinels {
		asking.Go(func() { answers[i] = w.ask(ctx, sentinel) })
	}
	asking.Wait()
	return answers
}

func (w *sentinelWatch) ask(ctx context.Context, sentinel *redis.Client) answer {
	// During a failover, only the second reply has the new address along with the new epoch.
	state := redis.NewMapStringStringCmd(ctx, "sentinel", "master", w.masterName)
	address := redis.NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", w.masterName)
	_, err := sentinel.Pipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.BatchProcess(ctx, state, address) })
	if err != nil {
		return answer{err: fmt.Errorf("%s: %w", sentinel.Options().Addr, err)}
	}
	epoch, err := strconv.ParseUint(state.Val()["config-epoch"], 10, 64)
	if err != nil || len(address.Val()) != 2 {
		return answer{err: fmt.Errorf("%s does not answer as a Sentinel does", sentinel.Options().Addr)}
	}
	return answer{address: net.JoinHostPort(address.Val()[0], address.Val()[1]), epoch: epoch}
}

// sentinelView is what the Sentinels' answers so far add up to.
type sentinelView struct {
	believed *answer  // nil until one has answered
	reached  []uint64 // each Sentinel's highest epoch
}

func newSentinelView(sentinels int) *sentinelView {
	return &sentinelView{reached: make([]uint64, sentinels)}
}

// update takes an answer from each Sentinel, and returns the one to believe. The
// highest epoch stands while those that know it are silent, since the others would
// lead back to the old primary. Only a Sentinel that has fallen below its own epoch
// shows that they were set up anew, and count from the start.
func (v *sentinelView) update(answers []answer) *answer {
	restarted := false
	for i, a := range answers {
		if a.err == nil {
			restarted = restarted || a.epoch < v.reached[i]
			v.reached[i] = max(v.reached[i], a.epoch)
		}
	}
	switch next := newest(answers); {
	case next.err != nil && v.believed == nil:
		return next
	case next.err != nil: // The primary can do without its Sentinels.
	case v.believed == nil || next.epoch >= v.believed.epoch:
		v.believed = next
	case restarted:
		v.believed = next
		clear(v.reached)
	}
	return v.believed
}

// newest returns the answer with the highest epoch or, if all failed, their errors.
func newest(answers []answer) *answer {
	var best *answer
	var errs []error
	for _, a := range answers {
		if a.err != nil {
			errs = append(errs, a.err)
		} else if best == nil || a.epoch > best.epoch {
			best = &a
		}
	}
	if best == nil {
		return &answer{err: errors.Join(errs...)}
	}
	return best
}
