package journal

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// A file is a run of frames: a length, a checksum, and that many bytes of one key's facts, or of a Mark.
const frameHeaderBytes = 8

var checksums = crc32.MakeTable(crc32.Castagnoli)

type frame struct {
	key        string
	facts      fact.List
	generation int // of a recent file; every frame has it, since any one may be lost
	mark       Mark
}

func (f *frame) fields(x *wire.Fields) {
	wire.Text(x, 1, &f.key)
	wire.Nested(x, 2, &f.facts, (*fact.List).Wire)
	f.placeFields(x)
}

func (f *frame) placeFields(x *wire.Fields) {
	wire.Number(x, 3, &f.generation)
	wire.Number(x, 4, &f.mark)
}

func (f *frame) appendTo(data []byte) []byte {
	start := len(data)
	data = wire.Append(append(data, make([]byte, frameHeaderBytes)...), f.fields)
	header, body := data[start:], data[start+frameHeaderBytes:]
	binary.BigEndian.PutUint32(header, uint32(len(body)))
	binary.BigEndian.PutUint32(header[4:], crc32.Checksum(body, checksums))
	return data
}

// storedFrame is a frame in a file. Most are never needed, so their facts are left encoded.
type storedFrame struct {
	Place
	mark Mark
	body []byte
}

func (s storedFrame) decode() (f frame, ok bool) {
	err := wire.Unmarshal(s.body, f.fields)
	return f, err == nil
}

// readFrames passes over what is damaged or cut short, and returns how many bytes that was.
func readFrames(data []byte, visit func(storedFrame)) (unreadable int) {
	for offset := 0; offset < len(data); {
		var f frame
		if body := frameBody(data[offset:]); body != nil && wire.Unmarshal(body, f.placeFields) == nil {
			visit(storedFrame{Place{f.generation, offset}, f.mark, body})
			offset += frameHeaderBytes + len(body)
		} else {
			offset, unreadable = offset+1, unreadable+1
		}
	}
	return unreadable
}

// frameBody returns nil unless data begins with a whole frame.
func frameBody(data []byte) []byte {
	if len(data) < frameHeaderBytes {
		return nil
	}
	length, body := binary.BigEndian.Uint32(data), data[frameHeaderBytes:]
	if uint64(length) > uint64(len(body)) || crc32.Checksum(body[:length], checksums) != binary.BigEndian.Uint32(data[4:]) {
		return nil
	}
	return body[:length]
}
