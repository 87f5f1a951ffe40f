VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
REVISION ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
BRANCH   ?= $(shell git rev-parse --abbrev-ref HEAD 2>/dev/null || echo unknown)

STAMP   := github.com/prometheus/common/version
LDFLAGS  = -s -w -X $(STAMP).Version=$(VERSION:v%=%) -X $(STAMP).Revision=$(REVISION) -X $(STAMP).Branch=$(BRANCH)
SEED    ?= 1
TOOLS   := $(CURDIR)/.tools

.PHONY: build dist image test chaos lint bench

# A static binary, ./alertgate.
build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o alertgate ./cmd/alertgate

# Release archives and their checksums. The branch would make two clones differ.
DIST      ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist: BRANCH = HEAD
dist:
	scripts/dist.sh '$(DIST)' '$(VERSION:v%=%)' '$(LDFLAGS)' $(PLATFORMS)

# The container image. ENGINE may be buildah, and IMAGE_FLAGS go to its build command.
ENGINE ?= docker
IMAGE  ?= alertgate:$(VERSION:v%=%)
image:
	$(ENGINE) build $(IMAGE_FLAGS) --build-arg VERSION='$(VERSION:v%=%)' --build-arg REVISION='$(REVISION)' -t '$(IMAGE)' .

# Every test, against real servers, which are installed if missing.
test:
	scripts/install-servers.sh '$(TOOLS)'
	PATH="$$PATH:$(TOOLS)" ALERTGATE_REQUIRE_SERVERS=1 scripts/test.sh

# The full chaos run, a few minutes on loopback. `make test` has a short one.
# INCIDENTS= and DENSITY= set its size.
chaos:
	scripts/install-servers.sh '$(TOOLS)'
	PATH="$$PATH:$(TOOLS)" ALERTGATE_REQUIRE_SERVERS=1 go test -v -count=1 -timeout 2h ./test/chaos -chaos.full -chaos.seed=$(SEED) \
		-chaos.incidents=$(or $(INCIDENTS),0) -chaos.density=$(or $(DENSITY),1)

lint:
	scripts/lint.sh '$(TOOLS)'

# The figures in docs/running-it.md, in about a quarter of an hour on an idle machine.
BENCH ?= .
bench:
	scripts/install-servers.sh '$(TOOLS)'
	PATH="$$PATH:$(TOOLS)" ALERTGATE_REQUIRE_SERVERS=1 go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m ./test/bench
