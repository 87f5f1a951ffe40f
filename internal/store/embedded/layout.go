package embedded

import (
	"bytes"
	"encoding/binary"
	"iter"

	bolt "go.etcd.io/bbolt"

	"github.com/alertgate/alertgate/internal/store"
)

// format numbers the layout below. Numbers in it are 8 bytes, big-endian.
//
//	meta     "format"               -> the format, in decimal
//	records  len(key) key 'h'       -> version, head
//	         len(key) key 'i' index -> the key's score in that index
//	         len(key) key 'p' name  -> the part's value
//	indexes  index / score key      -> nothing
//
// A record's rows are neighbours, so a small one is read and written as one page.
// Each index is a nested bucket, whose sequence number is its size.
const format = 1

var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	indexesBucket = []byte("indexes")
	formatKey     = []byte("format")
)

type rowKind byte

const (
	headRow  rowKind = 'h'
	scoreRow rowKind = 'i'
	partRow  rowKind = 'p'
)

const numberBytes = 8

func rowKey(key string, kind rowKind, name string) []byte {
	row := make([]byte, 0, binary.MaxVarintLen16+len(key)+1+len(name))
	row = binary.AppendUvarint(row, uint64(len(key)))
	row = append(row, key...)
	row = append(row, byte(kind))
	return append(row, name...)
}

// partRows yields the row keys and values of a record's parts.
func partRows(records *bolt.Bucket, key string) iter.Seq2[[]byte, []byte] {
	return func(yield func(row, value []byte) bool) {
		prefix := rowKey(key, partRow, "")
		c := records.Cursor()
		for row, value := c.Seek(prefix); bytes.HasPrefix(row, prefix); row, value = c.Next() {
			if !yield(row, value) {
				return
			}
		}
	}
}

func encodeHead(version store.Version, head []byte) []byte {
	value := make([]byte, 0, numberBytes+len(head))
	return append(binary.BigEndian.AppendUint64(value, uint64(version)), head...)
}

func decodeHead(value []byte) (store.Version, []byte) {
	if value == nil {
		return store.Absent, nil
	}
	if len(value) < numberBytes || binary.BigEndian.Uint64(value) == uint64(store.Absent) {
		return store.Unreadable, nil
	}
	return store.Version(binary.BigEndian.Uint64(value)), value[numberBytes:]
}

func encodeEntry(e store.Entry) []byte {
	row := make([]byte, 0, numberBytes+len(e.Key))
	return append(binary.BigEndian.AppendUint64(row, uint64(e.Score)), e.Key...)
}

func decodeEntry(row []byte) store.Entry {
	return store.Entry{Key: string(row[numberBytes:]), Score: decodeScore(row)}
}

func decodeScore(value []byte) store.Score {
	return store.Score(binary.BigEndian.Uint64(value))
}
