package strictyaml

import (
	"slices"
	"strings"
)

// Inherit gives b the keys of defaults that it lacks, but for those that skip names.
// A mistake in one of them is reported where it was written.
func (b *Block) Inherit(defaults *Block, skip func(key string) bool) {
	for _, key := range defaults.Keys {
		if _, own := b.entries[key]; !own && !skip(key) {
			b.Keys = append(b.Keys, key)
			b.entries[key] = defaults.entries[key]
		}
	}
}

// ReadPartly runs read on a block that need not be complete. It keeps the mistakes in
// the keys that b has, and drops all else that read finds.
func (b *Block) ReadPartly(read func()) {
	errors, warnings := len(b.file.errors), len(b.file.warnings)
	read()
	kept := slices.DeleteFunc(b.file.errors[errors:], func(r remark) bool {
		return !slices.ContainsFunc(b.Keys, func(key string) bool {
			rest, under := strings.CutPrefix(r.text, b.entries[key].path)
			return under && strings.IndexAny(rest, ":.[") == 0
		})
	})
	b.file.errors, b.file.warnings = b.file.errors[:errors+len(kept)], b.file.warnings[:warnings]
}
