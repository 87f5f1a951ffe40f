#!/bin/sh
# Runs every test, in two lanes at once. The race detector makes code ten times slower, so
# what runs on one goroutine goes without it, on the cores that the other lane leaves idle.
set -eu

# Packages whose tests do one thing at a time, except those that start goroutines themselves.
serial=$(go list ./internal/core/... ./internal/config/... ./internal/state/record/... \
	./internal/offline/importer ./internal/offline/replay \
	./internal/output/message ./internal/output/destination/providers ./internal/server/engine \
	./test/chart ./test/dist ./test/migration ./test/simulation)
# tune searches on every core, so it runs in both lanes, with its longest test in one.
tune=./internal/offline/tune
long_tune_test='^TestPrintedConfigKeepsThePromise$'
# These mostly wait for real timers, so they start first.
waiting=$(go list ./test/e2e ./test/browser ./internal/state/store/redisstore)
# These run last, one at a time. The first times a real Alertmanager to within 0.4 seconds.
# In the second, a Redis that is starved of CPU would be an outage that the run has not planned.
alone=$(go list ./internal/offline/ammodel ./test/chaos)
all=$(go list ./...)
others=$(echo "$all" | grep -vxF -e "$serial" -e "$waiting" -e "$alone")

# Without this, each program that has the race detector sleeps for a second as it exits.
export GORACE="atexit_sleep_ms=0 ${GORACE:-}"

# `make lint` runs vet.
flags='-vet=off -timeout 20m'

# shellcheck disable=SC2086 # one argument for each package and flag
serial_lane() {
	# These are the settings of a release, so that test/dist compiles nothing again.
	CGO_ENABLED=0 GOGC=400 nice -n 5 go test $flags -trimpath $serial $tune || return
	for dir in $(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' $serial); do
		concurrent=$(tests_that_start_goroutines "$dir"/*_test.go)
		[ -z "$concurrent" ] || nice -n 5 go test $flags -race -run "^($concurrent)\$" "$dir" || return
	done
}

# shellcheck disable=SC2086
race_lane() {
	# Several packages build the program as they start, and would each compile all of it.
	go build -race -buildvcs=false -ldflags=-w -o /dev/null ./cmd/alertgate &&
		go test $flags -race -p 3 -skip "$long_tune_test" $waiting $others
}

tests_that_start_goroutines() {
	awk -F '[ (]' '/^func / { name = $2 } /^\t+go |\.Go\(/ && name ~ /^Test/ { print name }' "$@" | sort -u | paste -sd '|' -
}

# A background job ignores Ctrl-C, so the lanes are the two sides of a pipe, which carries only the first one's verdict.
{
	{ serial_lane >&3 && echo passed; } | {
		race_lane && raced=passed
		[ "$(cat) ${raced:-}" = 'passed passed' ]
	}
} 3>&1

# shellcheck disable=SC2086
go test $flags -race -p 1 $alone
