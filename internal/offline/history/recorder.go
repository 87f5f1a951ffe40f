package history

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/internal/core/when"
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
	r.latest = when.Latest(r.latest, time.Now().Round(0))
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

// filesPerCap makes each deletion a small share of the history.
const filesPerCap = 16

// recordingName keeps pruning off whatever else is in the directory.
var recordingName = regexp.MustCompile(`^alertgate-[A-Z2-7]{8}-\d{6,}-\d{8}T\d{6}Z\.jsonl$`)

// rotation is one process's series of files. The cap covers the series of other
// replicas and earlier runs too, or each restart would add to it.
type rotation struct {
	dir      string
	maxBytes int64
	series   string
	count    int

	file *os.File // nil between files
	size int64
}

func newRotation(dir string, maxBytes int64) *rotation {
	return &rotation{dir: dir, maxBytes: maxBytes, series: rand.Text()[:8]}
}

func (r *rotation) makeDir() error { return os.MkdirAll(r.dir, 0o700) }

// write buffers nothing, so the directory can be replayed at any time.
func (r *rotation) write(line []byte, at time.Time) error {
	size, fileBytes := int64(len(line)), r.maxBytes/filesPerCap
	if size > r.maxBytes {
		return fmt.Errorf("a webhook of %d bytes is over --record.max-size", size)
	}
	if r.file == nil || r.size+size > fileBytes || r.deleted() {
		if err := r.rotate(at, max(size, fileBytes)); err != nil {
			return err
		}
	}
	if _, err := r.file.Write(line); err != nil {
		// Nothing may follow a torn line, and a full disk must not gather empty files.
		if r.size == 0 {
			_ = os.Remove(r.file.Name())
		}
		return errors.Join(err, r.close())
	}
	r.size += size
	return nil
}

// deleted notices that a person, or a busier replica, has removed the file.
func (r *rotation) deleted() bool {
	_, err := os.Stat(r.file.Name())
	return err != nil
}

func (r *rotation) rotate(at time.Time, room int64) (err error) {
	if err := errors.Join(r.close(), r.makeDir(), r.prune(r.maxBytes-room)); err != nil {
		return err
	}
	r.count++
	name := fmt.Sprintf("alertgate-%s-%06d-%s%s", r.series, r.count, at.UTC().Format("20060102T150405Z"), extension)
	r.file, err = os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

// prune deletes the recordings written longest ago, until keep bytes are left.
func (r *rotation) prune(keep int64) error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var recordings []fs.FileInfo
	var total int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && recordingName.MatchString(entry.Name()) {
			recordings, total = append(recordings, info), total+info.Size()
		}
	}
	slices.SortStableFunc(recordings, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; total > keep; recordings = recordings[1:] {
		if err := os.Remove(filepath.Join(r.dir, recordings[0].Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		total -= recordings[0].Size()
	}
	return nil
}

func (r *rotation) close() error {
	file := r.file
	if r.file, r.size = nil, 0; file == nil {
		return nil
	}
	return file.Close()
}
