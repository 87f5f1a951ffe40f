#!/bin/sh
# Usage: install-servers.sh TOOLS_DIR
# Gets the servers, the browser and the chart tools that the tests use, if they are missing. Starts no service.
set -eu

tools=$1
PATH=$PATH:$tools
# The last release that `go install` can build.
alertmanager_version=v0.31.1
helm_version=4.2.0
kubernetes_version=v1.37.3
operator_version=v0.85.0

have() {
	for program; do
		command -v "$program" >/dev/null && return
	done
	return 1
}

# Fails without apt, and for a user whom sudo would ask for a password.
apt_get() {
	have apt-get || return
	if [ "$(id -u)" = 0 ]; then
		DEBIAN_FRONTEND=noninteractive apt-get -qq -y "$@"
	else
		have sudo && sudo -n env DEBIAN_FRONTEND=noninteractive apt-get -qq -y "$@"
	fi
}

# unpack PACKAGE PROGRAM... takes programs out of a Debian package. That needs no
# root and, unlike installing the package, sets up no service.
unpack() (
	have apt-get || exit
	scratch=$(mktemp -d) || exit
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch" && apt-get -qq download "$1" && dpkg-deb -x ./*.deb . || exit
	shift
	for program; do
		"usr/bin/$program" --version >/dev/null && cp "usr/bin/$program" "$tools/$program" || exit
	done
)

# from_conda_forge PACKAGE PROGRAM takes a static program out of a conda-forge package.
from_conda_forge() (
	have micromamba || exit
	scratch=$(mktemp -d) || exit
	trap 'rm -rf "$scratch"' EXIT
	micromamba create -q -y -p "$scratch/env" --override-channels -c conda-forge "$1" && cp "$scratch/env/bin/$2" "$tools/$2"
)

# module_dir MODULE@VERSION downloads a Go module, leaving go.mod alone, and prints where it is.
module_dir() (
	cd / && go mod download "$1" && go list -m -f '{{.Dir}}' "$1"
)

have_schemas() { [ -d "$tools/kubernetes-schemas" ]; }
have_redis() { have "${ALERTGATE_TEST_REDIS_SERVER:-redis-server}" valkey-server; }
have_alertmanager() { have prometheus-alertmanager alertmanager && have amtool; }
have_chromium() { have chromium chromium-browser google-chrome; }

if have_redis && have_alertmanager && have prometheus && have promtool && have_chromium && have helm && have_schemas; then
	exit
fi
mkdir -p "$tools"
apt_get update || true

if ! have_redis; then
	echo "Getting Redis"
	# redis-tools holds the whole server: one binary, which acts on the name it is run by.
	if ! { apt_get install --no-install-recommends redis-tools && ln -sf /usr/bin/redis-check-rdb "$tools/redis-server"; }; then
		cat >&2 <<-MESSAGE
			The tests need redis-server or valkey-server on PATH. Install one, then try again:
			  Debian, Ubuntu  sudo apt-get install redis-server
			  Fedora          sudo dnf install valkey
			  macOS           brew install redis
			  without root    micromamba create -p ~/redis -c conda-forge redis-server, and add ~/redis/bin to PATH
		MESSAGE
		exit 1
	fi
fi

if ! have_alertmanager; then
	echo "Building Alertmanager and amtool"
	# Debian's cannot be unpacked: it reads its templates from a fixed path.
	for program in alertmanager amtool; do
		GOBIN=$tools go install "github.com/prometheus/alertmanager/cmd/$program@$alertmanager_version"
	done
fi

if ! { have prometheus && have promtool; }; then
	echo "Getting Prometheus and promtool"
	# Later Debian releases give promtool a package of its own.
	unpack prometheus prometheus promtool 2>/dev/null || { unpack prometheus prometheus && unpack promtool promtool; } || {
		cat >&2 <<-MESSAGE
			The tests need prometheus and promtool on PATH. Install them, then try again:
			  Debian, Ubuntu  sudo apt-get install prometheus
			  macOS           brew install prometheus
			  elsewhere       https://prometheus.io/download/
		MESSAGE
		exit 1
	}
fi

if ! have helm; then
	echo "Getting Helm"
	from_conda_forge "kubernetes-helm=$helm_version" helm || GOBIN=$tools go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
fi

if ! have_schemas; then
	echo "Getting the schemas of Kubernetes and the Prometheus operator"
	kubernetes=$(module_dir "k8s.io/kubernetes@$kubernetes_version")
	operator=$(module_dir "github.com/prometheus-operator/prometheus-operator@$operator_version")
	schemas=$(mktemp -d "$tools/schemas.XXXXXX")
	install -m 644 "$kubernetes/api/openapi-spec/swagger.json" \
		"$operator/example/prometheus-operator-crd/monitoring.coreos.com_prometheusrules.yaml" \
		"$operator/example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml" "$schemas"
	chmod 755 "$schemas"
	mv "$schemas" "$tools/kubernetes-schemas"
fi

if ! have_chromium; then
	echo "Getting Chromium"
	apt_get install --no-install-recommends chromium fonts-dejavu-core || {
		cat >&2 <<-MESSAGE
			The tests need chromium, chromium-browser or google-chrome on PATH. Install one, then try again:
			  Debian, Ubuntu  sudo apt-get install chromium
			  Fedora          sudo dnf install chromium
			  macOS           install Chrome, and put a script named google-chrome that runs it on PATH
			\`go test ./...\` skips the tests whose programs are missing.
		MESSAGE
		exit 1
	}
fi
