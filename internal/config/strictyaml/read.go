package strictyaml

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// MaxFileBytes is the size of the largest file that ReadFile reads.
const MaxFileBytes = 16 << 20

var errTooLarge = fmt.Errorf("the file is over the limit of %d MiB", MaxFileBytes>>20)

// ReadFile is os.ReadFile for a file that users write. It refuses one that is
// over MaxFileBytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The bytes are counted, because a pipe or a device does not tell its size.
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileBytes {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errTooLarge}
	}
	return data, nil
}
