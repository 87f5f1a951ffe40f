package destination

import (
	"context"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// WithoutClosings returns a Sender that makes no request for a closing. It makes
// no edit either, or a message would be left saying that it is about to close.
func WithoutClosings(s Sender) Sender { return withoutClosings{s} }

type withoutClosings struct{ Sender }

func (w withoutClosings) Send(ctx context.Context, n notification.Notification) (Result, error) {
	if n.Kind == notification.Close || n.Kind == notification.Refresh {
		return Result{Skipped: true}, nil
	}
	return w.Sender.Send(ctx, n)
}
