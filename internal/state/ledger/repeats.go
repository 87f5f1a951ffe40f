package ledger

import (
	"slices"
	"sync"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/store"
)

// A webhook for which a step has left an incident.Shortcut is answered by that. It costs one
// small write, which the record's version guards like any other. What is forgotten here costs only a step.

const (
	maxShortcutsBytes       = 16 << 20
	maxShortcutsPerIncident = 32
)

// Addition is what repeats have added to the head of an incident's record.
type Addition struct {
	Fingerprint fingerprint.Fingerprint
	// The record was at this version and size before.
	version  store.Version
	headSize int
	bytes    []byte
}

// Beyond returns what a copy of the record lacks of the addition, which is nil unless it has all that came before.
func (a Addition) Beyond(version store.Version, head []byte) []byte {
	has := len(head) - a.headSize
	if has < 0 || has >= len(a.bytes) || a.version.After(a.bytes[:has]) != version {
		return nil
	}
	return a.bytes[has:]
}

// shortcuts are those that hold for one version of a record.
type shortcuts struct {
	env      *incident.Env
	version  store.Version
	headSize int
	list     []incident.Shortcut
	// shared says that another replica adds to the record too, so a write without a load would often be refused.
	shared bool
}

func (k *shortcuts) bytes() int {
	const overhead, perShortcut, perMember = 160, 160, 8
	total := overhead
	for i := range k.list {
		total += perShortcut + perMember*k.list[i].Members()
	}
	return total
}

// follow moves on by an addition. own is the Shortcut that made it, if one did.
func (k *shortcuts) follow(addition []byte, own *incident.Shortcut) {
	k.version, k.headSize = k.version.After(addition), k.headSize+len(addition)
	holding := k.list[:0]
	for i := range k.list {
		if r := &k.list[i]; r.Follow(addition, r == own) {
			holding = append(holding, *r)
		}
	}
	k.list = holding
}

// shortcutTable has the shortcuts of one Env. A batch takes out those of its incidents, and so has them to itself.
type shortcutTable struct {
	mu    sync.Mutex
	env   *incident.Env
	known map[fingerprint.Fingerprint]*shortcuts
	bytes int
}

func (t *shortcutTable) take(fp fingerprint.Fingerprint) *shortcuts {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.remove(fp)
}

func (t *shortcutTable) remove(fp fingerprint.Fingerprint) *shortcuts {
	k := t.known[fp]
	if k != nil {
		delete(t.known, fp)
		t.bytes -= k.bytes()
	}
	return k
}

func (t *shortcutTable) put(fp fingerprint.Fingerprint, k *shortcuts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.env != k.env {
		t.env, t.known, t.bytes = k.env, map[fingerprint.Fingerprint]*shortcuts{}, 0
	}
	for t.bytes += k.bytes(); t.bytes > maxShortcutsBytes && len(t.known) > 0; {
		for other := range t.known {
			t.remove(other)
			break
		}
	}
	t.known[fp] = k
}

// repeat is a webhook that a Shortcut has answered, and that is not yet stored.
type repeat struct {
	by       *incident.Shortcut
	outcome  incident.Outcome
	addition []byte
}

// answerRepeat returns nil if the work takes a step, as far as w.known shows.
func (l *Ledger) answerRepeat(w *work) *repeat {
	if w.known == nil || len(w.tasks) != 1 || w.known.env != l.Env() {
		return nil
	}
	event, isWebhook := w.tasks[0].op().Event.(incident.Alerts)
	if !isWebhook {
		return nil
	}
	digest := event.Digest()
	for i := range w.known.list {
		if r := &w.known.list[i]; r.Digest == digest {
			if outcome, addition, ok := r.Take(l.Now()); ok {
				return &repeat{r, outcome, l.marked(addition)}
			}
		}
	}
	return nil
}

func (l *Ledger) marked(addition []byte) []byte {
	if addition == nil {
		return nil
	}
	return append(addition, l.writerMark...)
}

// catchUp brings w.known up to a record that was loaded, or drops it if that has had more than additions.
func (l *Ledger) catchUp(w *work, record store.Record) {
	switch k := w.known; {
	case k == nil:
	case len(record.Head) < k.headSize || k.version.After(record.Head[k.headSize:]) != record.Version:
		w.known = nil
	case len(record.Head) > k.headSize:
		k.shared = true
		l.noteAddition(w, record.Head[k.headSize:], nil)
	}
}

func (l *Ledger) noteAddition(w *work, addition []byte, own *incident.Shortcut) {
	if l.Added != nil {
		l.Added(Addition{w.group.fingerprint, w.known.version, w.known.headSize, addition})
	}
	w.known.follow(addition, own)
}

func (l *Ledger) announceRepeat(w *work, r *repeat) {
	w.committed, w.tasks[0].outcomes[w.tasks[0].index] = true, r.outcome
	if r.addition != nil {
		l.noteAddition(w, r.addition, r.by)
	}
	l.shortcuts.put(w.group.fingerprint, w.known)
}

// keepShortcut remembers the Shortcut that a stored change has left, beside those that it has not outdated.
func (l *Ledger) keepShortcut(w *work, change *Change) {
	repeated := change.repeated()
	if repeated == nil || l.AlwaysStep {
		return
	}
	k := w.known
	if k == nil || k.env != change.env || repeated.Rewrite {
		k = &shortcuts{env: change.env, version: change.Loaded.Version, headSize: len(change.Loaded.Head), shared: k != nil && k.shared}
	}
	if write := change.Write; write != nil && write.Append {
		k.follow(write.Head, nil)
	} else if write != nil {
		k.version, k.headSize = write.Next, len(write.Head)
	}
	k.list = slices.DeleteFunc(k.list, func(r incident.Shortcut) bool { return r.Digest == repeated.Next.Digest })
	k.list = append(k.list[max(0, len(k.list)+1-maxShortcutsPerIncident):], repeated.Next)
	l.shortcuts.put(w.group.fingerprint, k)
}
