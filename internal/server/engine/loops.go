package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
)

type loop struct {
	interval time.Duration
	runOnce  func(context.Context)
}

// Start takes up what earlier processes left. Call it before Run, and before anything is delivered.
func (e *Engine) Start(ctx context.Context) {
	_ = e.Versions.RunOnce(ctx)   // a failure starts an outage, which is logged
	_ = e.Heartbeats.RunOnce(ctx) // so that no step closes what a silent source holds open
	e.Stores.Start(ctx)
}

// Run runs the loops and the timers until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, l := range e.Stores.Ledgers() {
		wg.Go(func() { l.RunTimers(ctx) })
	}
	wg.Go(func() { e.Storms.Run(ctx) })
	for _, l := range e.loops {
		wg.Go(func() {
			for ticks := time.Tick(l.interval); ; {
				select {
				case <-ctx.Done():
					return
				case <-ticks:
					l.runOnce(ctx)
				}
			}
		})
	}
	wg.Wait()
}

// Stop saves what has been counted since the last turn of the loops. Call it after Run has returned.
func (e *Engine) Stop(ctx context.Context) {
	e.whileUp("save the noise counts", e.Noise.Flush)(ctx)
}

// RunOnce is one turn of every loop and then FireTimers, for those who keep the time themselves.
func (e *Engine) RunOnce(ctx context.Context) (next time.Time, err error) {
	for _, l := range e.loops {
		l.runOnce(ctx)
	}
	return e.FireTimers(ctx)
}

// FireTimers fires the timers that are due, and folds what waits for that. It
// returns the time of the next timer, or zero.
func (e *Engine) FireTimers(ctx context.Context) (next time.Time, err error) {
	for _, l := range e.Stores.Ledgers() {
		at, failed := l.FireTimers(ctx)
		if failed == nil && e.Storms.Waiting() {
			if failed = e.Storms.RunOnce(ctx); failed == nil {
				at, failed = l.NextTimer(ctx)
			}
		}
		next, err = when.Earliest(next, at), errors.Join(err, failed)
	}
	return next, err
}

// whileUp skips a task during an outage.
func (e *Engine) whileUp(what string, task func(context.Context) error) func(context.Context) {
	run := e.always(what, task)
	return func(ctx context.Context) {
		if e.Stores.StoreUp() {
			run(ctx)
		}
	}
}

// always logs a task's failure, unless that is an outage, which has been logged already.
func (e *Engine) always(what string, task func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		if err := task(ctx); err != nil && e.Stores.StoreUp() && ctx.Err() == nil {
			e.logger.Warn("A background task failed, and will be tried again", "task", what, "err", err)
		}
	}
}
