#!/bin/sh
# Installs conda-forge's CPU build of Ollama into .tools/ollama at the top of the repository. Does
# nothing when it is current. The version is pinned: later ones cannot import safetensors on a CPU.
set -eu

version=0.24.0
prefix=$(cd "$(dirname "$0")/../.." && pwd)/.tools/ollama

[ "$(cat "$prefix/installed" 2>/dev/null)" = "$version" ] && [ -x "$prefix/bin/ollama" ] && exit 0

if ! command -v micromamba >/dev/null; then
	echo "The tests of local models need micromamba to fetch Ollama $version from conda-forge. Install micromamba, then try again." >&2
	exit 1
fi

rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "ollama=$version=cpu*"
echo "$version" >"$prefix/installed"
