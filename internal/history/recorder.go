package history

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	maxQueuedWebhooks = 1 << 14
	maxQueuedBytes    = 64 << 20
	// While trouble lasts, or comes and goes, it is logged no more often.
	complaintInterval = time.Hour
)

var errQueueFull = errors.New("they arrive faster than the disk takes them")

// Recorder writes webhooks to a directory in the background. When the disk is
// slow or broken it loses lines, and never holds a webhook up.
type Recorder struct {
	logger                   *slog.Logger
	written, dropped, failed prometheus.Counter
	queue                    chan arrival
	done                     chan struct{}

	mu           sync.Mutex
	queuedBytes  int
	latest       time.Time
	complainedAt time.Time
	stopped      bool
}

type arrival struct {
	at   time.Time
	body []byte
}

// NewRecorder keeps the recordings in dir to about maxBytes. Call Stop last.
func NewRecorder(dir string, maxBytes int64, reg prometheus.Registerer, logger *slog.Logger) *Recorder {
	results := promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
		Name: "alertgate_recorded_webhooks_total",
		Help: "Accepted webhooks that were written to --record.dir, dropped from a full queue, or failed to be written.",
	}, []string{"result"})
	r := &Recorder{
		logger:  logger,
		written: results.WithLabelValues("written"), dropped: results.WithLabelValues("dropped"), failed: results.WithLabelValues("failed"),
		queue: make(chan arrival, maxQueuedWebhooks), done: make(chan struct{}),
	}
	go r.run(newRotation(dir, maxBytes))
	return r
}

// Record queues a copy of body, and returns at once.
func (r *Recorder) Record(body []byte) {
	if !r.enqueue(bytes.Clone(body)) {
		r.dropped.Inc()
		r.complain(errQueueFull)
	}
}

func (r *Recorder) enqueue(body []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || r.queuedBytes >= maxQueuedBytes || len(r.queue) == cap(r.queue) {
		return false
	}
	// By the wall clock, so that lines stay in order when it is set back.
	if now := time.Now().Round(0); now.After(r.latest) {
		r.latest = now
	}
	r.queuedBytes += len(body)
	r.queue <- arrival{r.latest, body}
	return true
}

// Stop writes what is queued, unless ctx ends first.
func (r *Recorder) Stop(ctx context.Context) {
	r.mu.Lock()
	r.stopped = true
	close(r.queue)
	r.mu.Unlock()
	select {
	case <-r.done:
	case <-ctx.Done():
		r.logger.Warn("Stopped before all webhooks were recorded", "left", len(r.queue))
	}
}

func (r *Recorder) run(files *rotation) {
	defer close(r.done)
	r.complain(files.makeDir())
	for a := range r.queue {
		var line bytes.Buffer
		err := encodeLine(&line, a.at, a.body)
		if err == nil {
			err = files.write(line.Bytes(), a.at)
		}
		if r.complain(err); err == nil {
			r.written.Inc()
		} else {
			r.failed.Inc()
		}
		r.mu.Lock()
		r.queuedBytes -= len(a.body)
		r.mu.Unlock()
	}
	r.complain(files.close())
}

func (r *Recorder) complain(err error) {
	if err == nil {
		return
	}
	r.mu.Lock()
	due := time.Since(r.complainedAt) >= complaintInterval
	if due {
		r.complainedAt = time.Now()
	}
	r.mu.Unlock()
	if due {
		r.logger.Warn("Webhooks are not being recorded; they are handled as usual", "err", err)
	}
}
