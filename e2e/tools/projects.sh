#!/bin/sh
# Fetches what the projects in e2e/projects/testdata depend on into .tools/projects/home at the top of the
# repository, laid out as in a developer's home. Does nothing when that is current. Needs npm, Go, cargo,
# and the system's Python with its venv module.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
source=$here/../projects/testdata/project
prefix=$(cd "$here/../.." && pwd)/.tools/projects
home=$prefix/home
want=$({ go version; cat "$here/projects.sh"; find "$source" -type f | sort | xargs -d '\n' cat; } | cksum)

[ "$(cat "$prefix/installed" 2>/dev/null)" = "$want" ] && exit 0

if ! command -v rustup >/dev/null; then
	echo "The tests in e2e/projects need Rust. Install it with rustup, then try again." >&2
	exit 1
fi

rm -rf "$prefix"
mkdir -p "$home/.npm-global/bin" "$home/.npm-global/lib/node_modules/npm" "$home/.cargo/bin"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$source/." "$work"

cd "$work/node"
npm ci --cache "$home/.npm" --ignore-scripts --no-audit --no-fund --loglevel=error
tar -xzf "$(npm pack --silent npm@11.6.2)" -C "$home/.npm-global/lib/node_modules/npm" --strip-components=1
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$home/.npm-global/bin/npm"

# The project does not depend on idna. A task installs it.
cd "$work/python"
/usr/bin/python3 -m venv .venv
.venv/bin/pip download --quiet --no-deps --only-binary :all: --dest "$home/wheels" -r requirements.txt idna==3.10

# Running the test once fills the build cache with the standard library.
cd "$work/go"
GOMODCACHE=$home/go/pkg/mod GOCACHE=$home/.cache/go-build go test -modcacherw ./... >/dev/null

cd "$work/rust"
CARGO_HOME=$home/.cargo cargo fetch --quiet
cp "$(command -v rustup)" "$home/.cargo/bin/rustup"
ln -s rustup "$home/.cargo/bin/cargo"
ln -s rustup "$home/.cargo/bin/rustc"

echo "$want" >"$prefix/installed"
