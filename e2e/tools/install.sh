#!/bin/sh
# Installs the programs pinned in package-lock.json into .tools/ at the top of the repository, and
# links them into .tools/bin/. Does nothing when they are current. Needs npm, with any Node.
# With the argument "latest", it installs each agent CLI's newest release instead, until it is next run without.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools
programs="node gemini claude codex qwen conformance"
# These go into a folder of their own, so that only the tests that are about them have them on the PATH.
acp_programs="opencode copilot"
want=$(cat "$here/package-lock.json" "$here/install.sh" | cksum)

current() {
	[ "$(cat "$tools/npm/installed" 2>/dev/null)" = "$want" ] || return 1
	for program in $programs; do
		[ -x "$tools/bin/$program" ] || return 1
	done
	for program in $acp_programs; do
		[ -x "$tools/acp-bin/$program" ] || return 1
	done
}
[ "${1:-}" != latest ] && current && exit 0

if ! command -v npm >/dev/null; then
	echo "The end-to-end tests need npm to fetch the agent CLIs. Install Node.js, then try again." >&2
	exit 1
fi

mkdir -p "$tools/npm" "$tools/bin" "$tools/acp-bin"
cd "$tools/npm"
rm -f installed
cp "$here/package.json" "$here/package-lock.json" .
if [ "${1:-}" = latest ]; then
	want=latest
	rm package-lock.json
	sed -i -E '/conformance|node-linux/!s/: "[0-9][0-9.]*"/: "latest"/' package.json
fi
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
env -i HOME="$tools/npm/home" PATH="$tools/bin:/usr/bin:/bin" node node_modules/opencode-ai/postinstall.mjs
chmod +x node_modules/@qwen-code/qwen-code/vendor/ripgrep/*/rg
for program in $acp_programs; do
	ln -sf "../npm/node_modules/.bin/$program" "$tools/acp-bin/$program"
done
# Copilot CLI unpacks itself on its first run. Done here, that is not repeated in every test's home.
rm -rf "$tools/copilot-cache"
env -i HOME="$tools/npm/home" PATH="$tools/bin" COPILOT_PKG_CACHE_HOME="$tools/copilot-cache" "$tools/acp-bin/copilot" --version >/dev/null 2>&1
echo "$want" >installed
[ "$want" != latest ] || npm query ':root > *' | "$tools/bin/node" -p 'JSON.parse(fs.readFileSync(0)).map(p => p.name + " " + p.version).join("\n")'
