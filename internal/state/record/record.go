// Package record is an incident as a store holds it: a header, one part for each
// member, and rings of timeline entries and of episodes.
package record

import (
	"encoding/binary"
	"fmt"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/record/format1"
	"github.com/alertgate/alertgate/internal/state/store"
)

// A part's name tells whether it is a member, a timeline entry or an episode.
const (
	memberPrefix   = 'm'
	timelinePrefix = 't'
	episodePrefix  = 'e'
	memberNameSize = 9
	entryNameSize  = 2
)

func appendPartName(to []byte, id members.ID) []byte {
	return binary.BigEndian.AppendUint64(append(to, memberPrefix), uint64(id))
}

// PartNames names the parts that hold some members.
func PartNames(ids []members.ID) []string {
	joined := make([]byte, 0, len(ids)*memberNameSize)
	for _, id := range ids {
		joined = appendPartName(joined, id)
	}
	names, all := make([]string, len(ids)), string(joined) // one allocation for all
	for i := range names {
		names[i] = all[i*memberNameSize:][:memberNameSize]
	}
	return names
}

// IsMemberPart reports whether a part holds a member.
func IsMemberPart(name string) bool { return len(name) == memberNameSize && name[0] == memberPrefix }

// Decode reads a header. An error that is not wire.ErrNewer means that it is damaged.
func Decode(fp fingerprint.Fingerprint, header []byte) (*incident.Incident, error) {
	inc := incident.New(fp)
	if err := format1.Header.Read(header, func(value []byte) error { return wire.Unmarshal(value, inc.Wire) }); err != nil {
		return nil, fmt.Errorf("decode header: %w", err)
	}
	return inc, nil
}

// AddParts reads the parts that were loaded with a header, and skips those that are damaged.
func AddParts(inc *incident.Incident, parts []store.Part) (skipped []error) {
	for _, part := range parts {
		switch name := part.Name; {
		case len(name) == entryNameSize && name[0] == timelinePrefix:
			if err := format1.Entry.Read(part.Value, inc.ReadEntry); err != nil {
				skipped = append(skipped, fmt.Errorf("decode timeline entry: %w", err))
			}
		case len(name) == entryNameSize && name[0] == episodePrefix:
			if err := inc.ReadEpisode(part.Value); err != nil {
				skipped = append(skipped, fmt.Errorf("decode episode: %w", err))
			}
		case IsMemberPart(name):
			id := members.ID(binary.BigEndian.Uint64([]byte(name[1:])))
			if err := format1.Member.Read(part.Value, func(value []byte) error { return inc.ReadMember(id, value) }); err != nil {
				skipped = append(skipped, fmt.Errorf("decode member: %w", err))
			}
		}
	}
	inc.Loaded()
	return skipped
}

// Header encodes all but the parts.
func Header(inc *incident.Incident) []byte { return wire.Marshal(inc.Wire) }

// Changes returns the parts that steps have changed, and the names of those that are to be removed.
func Changes(inc *incident.Incident) (put []store.Part, remove []string) {
	for id, value := range inc.ChangedMembers {
		if name := string(appendPartName(make([]byte, 0, memberNameSize), id)); value == nil {
			remove = append(remove, name)
		} else {
			put = append(put, store.Part{Name: name, Value: value})
		}
	}
	for slot, value := range inc.NewEntries {
		put = append(put, store.Part{Name: string([]byte{timelinePrefix, slot}), Value: value})
	}
	for slot, value := range inc.NewEpisodes {
		put = append(put, store.Part{Name: string([]byte{episodePrefix, slot}), Value: value})
	}
	return put, remove
}
