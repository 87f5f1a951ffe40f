package journal

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/alertgate/alertgate/internal/core/fact"
)

// Mark names a place among the recent facts. It is drawn at random, so that no other
// journal has it, and nor does an older backup of this one. Zero is no mark.
type Mark uint64

// Mark returns one that follows all the recent facts. It is the same until there are more.
func (j *Journal) Mark() Mark {
	j.keeping.Lock()
	defer j.keeping.Unlock()
	if j.lastMark == 0 && j.disk != nil {
		j.lastMark = Mark(rand.Uint64() | 1)
		j.gathered = (&frame{mark: j.lastMark, generation: j.generation}).appendTo(j.gathered)
		j.writeGathered()
	}
	return j.lastMark
}

// Place orders the frames of the recent files. The zero Place is before them all.
type Place struct{ generation, offset int }

// End is after all other places.
var End = Place{generation: math.MaxInt}

// Compare orders two places as they were written.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.generation, other.generation), cmp.Compare(p.offset, other.offset))
}

// Recent is what AddStored, Confirm and Mark had lately written, at some moment.
type Recent struct {
	Marks map[Mark]Place
	// Partial says that a file could not be read.
	Partial bool
	frames  []storedFrame
}

// Recent reads the disk, and decodes no fact yet.
func (j *Journal) Recent() Recent {
	r := Recent{Marks: map[Mark]Place{}}
	if j.disk == nil {
		return r
	}
	for _, file := range [...]File{recentA, recentB} {
		data, err := j.disk.Read(file)
		if err != nil {
			j.logger.Error("Cannot read the journal", "file", string(file), "err", err)
			r.Partial = true
		}
		readFrames(data, func(f storedFrame) {
			if r.frames = append(r.frames, f); f.mark != 0 {
				r.Marks[f.mark] = f.Place
			}
		})
	}
	slices.SortFunc(r.frames, func(a, b storedFrame) int { return a.Compare(b.Place) })
	return r
}

// Entry is some of the recent facts of one key.
type Entry struct {
	fact.Set
	// First is where they begin, and After the last mark before that, if there is one.
	First Place
	After Mark
}

// From returns the facts that follow a place, by key.
func (r Recent) From(p Place) map[string]*Entry {
	entries := map[string]*Entry{}
	var after Mark
	for _, stored := range r.frames {
		if after = cmp.Or(stored.mark, after); stored.mark != 0 || stored.Compare(p) < 0 {
			continue
		}
		if f, ok := stored.decode(); ok {
			if entries[f.key] == nil {
				entries[f.key] = &Entry{First: stored.Place, After: after}
			}
			entries[f.key].Merge(f.facts)
		}
	}
	return entries
}
