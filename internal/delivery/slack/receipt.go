package slack

import (
	"strings"

	"github.com/alertgate/alertgate/internal/notification"
)

// receipt finds a message again, and tells what it says. It is stored as its
// three fields, separated by spaces.
type receipt struct {
	channel string // the id: edits do not take a name
	ts      string
	digest  string
}

func (r receipt) encode() notification.Receipt {
	return notification.Receipt(r.channel + " " + r.ts + " " + r.digest)
}

func parseReceipt(stored notification.Receipt) (receipt, bool) {
	fields := strings.Fields(string(stored))
	if len(fields) != 3 {
		return receipt{}, false
	}
	return receipt{channel: fields[0], ts: fields[1], digest: fields[2]}, true
}
