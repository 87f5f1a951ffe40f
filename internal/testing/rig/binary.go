// Package rig runs the built alertgate, and a real Alertmanager in front of it,
// on loopback. A package that uses it calls Main from its TestMain.
//
// Every method fails the test on an error, so call them from the test's goroutine.
package rig

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var buildDir string

// Main runs the tests, and then removes the binary that they shared.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "alertgate-rig"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Binary returns the path of alertgate, which is built once per test process,
// with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("call rig.Main from TestMain")
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// ReadFile returns a file of the repository, such as "examples/alertmanager.yml".
func ReadFile(t testing.TB, name string) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
})

var build = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	path := filepath.Join(buildDir, "alertgate")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprintf("-race=%t", hasRaceDetector()), "-o", path, "./cmd/alertgate")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build alertgate: %w\n%s", err, output)
	}
	return path, nil
})

// dependOnSources lists every directory. The go command notes what a test opens,
// but not what its children do, and would report a cached pass for changed code.
func dependOnSources(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
