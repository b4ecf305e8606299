#!/bin/sh
# Installs a pinned program from conda-forge into .tools/NAME at the top of the repository. Does
# nothing when it is current.
#
# Usage: conda.sh ollama|pueue
set -eu

name=${1:-}
case $name in
ollama) package='ollama=0.24.0=cpu*' ;; # later ones cannot import safetensors on a CPU
pueue) package='pueue=4.0.3' ;;
*)
	echo "Usage: $0 ollama|pueue" >&2
	exit 2
	;;
esac
prefix=$(cd "$(dirname "$0")/../.." && pwd)/.tools/$name

[ "$(cat "$prefix/installed" 2>/dev/null)" = "$package" ] && [ -x "$prefix/bin/$name" ] && exit 0

if ! command -v micromamba >/dev/null; then
	echo "This needs micromamba, to fetch $package from conda-forge. Install micromamba, then try again." >&2
	exit 1
fi

rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package"
echo "$package" >"$prefix/installed"
