package embedded

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// bbolt checks its pages in a goroutine of its own, where a bad one ends the process. So the
// check runs in a child: this same program, started under the name checker.
const (
	checker = "alertgate-check-store"
	// exitDamaged is also the status with which Go ends after a panic or a memory fault.
	exitDamaged = 2
)

// Any program that can open a store can thus check one, and so can its tests.
func init() {
	if len(os.Args) == 2 && os.Args[0] == checker {
		if err := checkPages(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// checkInChild reports damage alone. A check that cannot be run must not keep a whole store shut.
func checkInChild(path string) error {
	program, _ := os.Executable()
	child := exec.Cmd{Path: program, Args: []string{checker, path}, Env: []string{"GORACE=atexit_sleep_ms=0"}}
	output, err := child.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitDamaged {
		cause, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return damaged("its pages fail their check (%.200q)", strings.TrimPrefix(cause, "panic: "))
	}
	return nil
}

// checkPages panics at damage. Its errors are those of opening the file.
func checkPages(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// A whole file takes a few words for each page. A wrong count of pages takes all the memory there is.
	go limitHeap(uint64(32<<20 + info.Size()/8))
	// The list of free pages is not stored, so loading it checks every other page.
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: lockWait, PreLoadFreelist: true})
	if err != nil {
		return err
	}
	return db.View(func(tx *bolt.Tx) error { return readRows(tx.Cursor().Bucket()) })
}

// readRows reaches what bbolt's check leaves out: values, and buckets too small for a page of their own.
func readRows(b *bolt.Bucket) error {
	return b.ForEach(func(key, value []byte) error {
		if len(key) == 0 {
			panic("a row has no key")
		}
		if value == nil {
			return readRows(b.Bucket(key))
		}
		crc32.ChecksumIEEE(value) // faults if the value lies outside the file
		return nil
	})
}

func limitHeap(bytes uint64) {
	var stats runtime.MemStats
	for range time.Tick(10 * time.Millisecond) {
		if runtime.ReadMemStats(&stats); stats.HeapAlloc > bytes {
			panic("the pages lead on without end")
		}
	}
}
