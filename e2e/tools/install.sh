#!/bin/sh
# Installs the programs pinned in package-lock.json into .tools/ at the top of the repository, and
# links them into .tools/bin/. Does nothing when they are current. Needs npm, with any Node.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools
programs="node gemini claude codex qwen opencode copilot conformance"
want=$(cat "$here/package-lock.json" "$here/install.sh" | cksum)

current() {
	[ "$(cat "$tools/npm/installed" 2>/dev/null)" = "$want" ] || return 1
	for program in $programs; do
		[ -x "$tools/bin/$program" ] || return 1
	done
}
current && exit 0

if ! command -v npm >/dev/null; then
	echo "The end-to-end tests need npm to fetch the agent CLIs. Install Node.js, then try again." >&2
	exit 1
fi

mkdir -p "$tools/npm" "$tools/bin"
cd "$tools/npm"
rm -f installed
cp "$here/package.json" "$here/package-lock.json" .
# Not `npm ci`, which refuses a lock file that omits an optional package for another platform.
rm -rf node_modules
npm install --no-save --ignore-scripts --no-audit --no-fund --loglevel=error
for program in $programs; do
	if [ ! -e "node_modules/.bin/$program" ]; then
		echo "npm installed no $program. The end-to-end tests run on Linux, x64 or arm64." >&2
		exit 1
	fi
	ln -sf "../npm/node_modules/.bin/$program" "$tools/bin/$program"
done
# What install scripts would have done: the native binaries of Claude Code and OpenCode, and Qwen Code's ripgrep.
"$tools/bin/node" node_modules/@anthropic-ai/claude-code/install.cjs
"$tools/bin/node" node_modules/opencode-ai/postinstall.mjs
chmod +x node_modules/@qwen-code/qwen-code/vendor/ripgrep/*/rg
echo "$want" >installed
