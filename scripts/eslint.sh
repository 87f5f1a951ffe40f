#!/bin/sh
# Usage: eslint.sh TOOLS_DIR
# Runs ESLint on the JavaScript files, installing it from npm into TOOLS_DIR if it is not there.
set -eu

packages='eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1'
dir=$1/eslint

if [ "$(cat "$dir/installed" 2>/dev/null)" != "$packages" ]; then
	echo "Installing $packages into $dir" >&2
	mkdir -p "$dir"
	# shellcheck disable=SC2086 # one argument for each package
	npm install --prefix "$dir" --save-exact --ignore-scripts --no-audit --no-fund $packages >&2
	echo "$packages" >"$dir/installed"
fi

modules=$(cd "$dir/node_modules" && pwd)
NODE_PATH=$modules exec "$modules/.bin/eslint" --max-warnings 0 .
