package journal

import (
	"slices"
	"sync"
)

// MemoryDisk is a Disk for trials and tests. It outlasts Close, as a volume outlasts its process.
type MemoryDisk struct {
	mu    sync.Mutex
	files map[File][]byte
}

// NewMemoryDisk returns an empty one.
func NewMemoryDisk() *MemoryDisk { return &MemoryDisk{files: map[File][]byte{}} }

// Read implements Disk.
func (d *MemoryDisk) Read(file File) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clip(d.files[file]), nil
}

// Append implements Disk.
func (d *MemoryDisk) Append(file File, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[file] = append(d.files[file], data...)
	return nil
}

// Replace implements Disk.
func (d *MemoryDisk) Replace(file File, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[file] = slices.Clone(data)
	return nil
}

// Sync implements Disk.
func (*MemoryDisk) Sync(File) error { return nil }

// Close implements Disk.
func (*MemoryDisk) Close() error { return nil }
