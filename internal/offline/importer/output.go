package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write creates the two files in dir, for their owner alone. It overwrites
// nothing, and leaves neither file behind if it fails.
func (r *Result) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the output folder: %w", err)
	}
	gate := filepath.Join(dir, GateFile)
	if err := create(gate, r.Gate); err != nil {
		return err
	}
	if err := create(filepath.Join(dir, AlertmanagerFile), r.Alertmanager); err != nil {
		return errors.Join(err, os.Remove(gate))
	}
	return nil
}

func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and import overwrites nothing; choose another --output-dir", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
