package destination

import (
	"context"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// Pollable is a Provider that can be asked what became of its incidents. It is
// asked only if its Traits have a PollInterval.
type Pollable interface {
	// Account is equal for destinations that one Poller can serve. It is empty if that is unknown.
	Account() string
	// NewPoller reads no secret and makes no request.
	NewPoller(*Client) Poller
}

// Poller asks one account. It is not safe for concurrent use.
type Poller interface {
	// Poll answers as many questions as its share of the rate limit allows in one
	// interval. The Answers hold after an error too, which is a *Failure.
	Poll(ctx context.Context, questions []notification.Question, interval time.Duration) (Answers, error)
}

// Answers are the result of one poll.
type Answers struct {
	// ByKey lacks the keys that nothing was learnt about.
	ByKey    map[string]notification.Remote
	Requests int
	// Pause is the least time from the start of this poll to the next.
	Pause time.Duration
}
