#!/bin/sh
# Usage: dist.sh DIR VERSION LDFLAGS OS/ARCH...
# Writes an archive for each platform, and their checksums. One commit and one
# Go release always give the same bytes.
set -eu

dir=$1 version=$2 ldflags=$3
shift 3
git rev-parse --verify -q HEAD >/dev/null || {
	echo "Archives are made from a git clone, and this is not one. 'make build' needs none." >&2
	exit 1
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=alertgate-$version.$os-$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -ldflags "$ldflags" -o "$scratch/alertgate" ./cmd/alertgate
	# git fixes the order, owners and times, and leaves out untracked files such as secrets.
	git -c tar.umask=022 archive --prefix="$name/" --add-file="$scratch/alertgate" -o "$scratch/$name.tar.gz" \
		HEAD README.md configs docs examples
done

sha256=sha256sum
command -v $sha256 >/dev/null || sha256='shasum -a 256'
(cd "$scratch" && $sha256 alertgate-*.tar.gz >sha256sums.txt)
mkdir -p "$dir"
mv "$scratch"/*.tar.gz "$scratch/sha256sums.txt" "$dir"
cat "$dir/sha256sums.txt"
