package strictyaml

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func fileOfSize(t *testing.T, size int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFileIsReadUpToTheLimit(t *testing.T) {
	t.Parallel()
	if data, err := ReadFile(fileOfSize(t, MaxFileBytes)); err != nil || len(data) != MaxFileBytes {
		t.Errorf("at the limit: got %d bytes, %v", len(data), err)
	}
	for _, path := range []string{fileOfSize(t, MaxFileBytes+1), "/dev/zero"} {
		want := "read " + path + ": the file is over the limit of 16 MiB"
		if _, err := ReadFile(path); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, err := NewSecretFile(path).Read(); !errors.Is(err, errTooLarge) {
			t.Errorf("%s as a secret: got %v", path, err)
		}
	}
	if _, err := ReadFile(filepath.Join(t.TempDir(), "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file: got %v", err)
	}
}
