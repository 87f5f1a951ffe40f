#!/bin/sh
# Usage: lint.sh TOOLS_DIR
# Runs gofmt, go vet and golangci-lint on all code and tests, under every build tag, then deadcode, and ESLint on the JavaScript.
set -eu

tools=$1
version=2.15.0
deadcode=golang.org/x/tools/cmd/deadcode@v0.52.0

find_linter() {
	for candidate in "$tools/golangci-lint" "$(go env GOPATH)/bin/golangci-lint" golangci-lint; do
		if [ "$("$candidate" version --short 2>/dev/null)" = "$version" ]; then
			echo "$candidate"
			return
		fi
	done
	echo "Building golangci-lint $version into $tools" >&2
	GOBIN=$tools go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version" >&2
	echo "$tools/golangci-lint"
}

"$(dirname "$0")/eslint.sh" "$tools"

# One of ESLint's dependencies ships a Go file.
unformatted=$(find . -name node_modules -prune -o -name '*.go' -exec gofmt -l {} +)
if [ -n "$unformatted" ]; then
	printf 'Run gofmt -w on:\n%s\n' "$unformatted" >&2
	exit 1
fi

# The project's own tags are the words in //go:build lines that the toolchain does not set.
builtin=$(go tool dist list | tr / '\n'; printf '%s\n' unix cgo race ignore)
tags=$(grep -rh --exclude-dir=node_modules --include='*.go' '^//go:build ' . | cut -d' ' -f2- | grep -oE '[[:alnum:]_.]+' |
	grep -vxF "$builtin" | sort -u | paste -sd, -)

go vet -tags "$tags" ./...
linter=$(find_linter)
"$linter" run --allow-parallel-runners --build-tags "$tags" ./...

# The program must reach all of its internal functions, and the program or a test all others.
# deadcode exits with 0 whatever it finds.
dead=$(go run "$deadcode" -tags "$tags" -filter "^$(go list -m)/(cmd|internal)/" ./cmd/alertgate &&
	go run "$deadcode" -tags "$tags" -test ./...)
if [ -n "$dead" ]; then
	printf 'Delete these, or move them into the tests that use them:\n%s\n' "$(echo "$dead" | sort -u)" >&2
	exit 1
fi
