package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// File is one that an import writes. Name is relative to the output folder.
type File struct {
	Name string
	Data []byte
}

// Write creates the files in dir, for their owner alone. It overwrites only with force, and
// never one of inputs. No file is put in place until all have been written.
func (r *Result) Write(dir string, force bool, inputs ...string) error {
	for i, file := range r.Files {
		if slices.ContainsFunc(r.Files[:i], func(other File) bool { return other.Name == file.Name }) {
			return fmt.Errorf("import writes a %s of its own; rename the original", file.Name)
		}
		if err := checkTarget(filepath.Join(dir, file.Name), force, inputs); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the output folder: %w", err)
	}
	staging, err := os.MkdirTemp(dir, ".import-")
	if err != nil {
		return fmt.Errorf("write to the output folder: %w", err)
	}
	defer os.RemoveAll(staging)
	if err := writeAll(staging, r.Files); err != nil {
		return err
	}
	for _, file := range r.Files {
		path := filepath.Join(dir, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Rename(filepath.Join(staging, file.Name), path)); err != nil {
			return err
		}
	}
	return nil
}

func checkTarget(path string, force bool, inputs []string) error {
	existing, _ := os.Stat(path) // If it is out of reach, writing says why.
	if existing == nil {
		return nil
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("%s is a file that import reads, and is never overwritten; choose another --output-dir", path)
		}
	}
	switch {
	case existing.IsDir():
		return fmt.Errorf("%s is a folder; choose another --output-dir", path)
	case !force:
		return fmt.Errorf("%s exists; add --force to overwrite it, or choose another --output-dir", path)
	}
	return nil
}

func writeAll(dir string, files []File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
