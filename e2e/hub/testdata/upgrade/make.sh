#!/bin/sh
# Makes release.tar.gz: a project and its state folder, as the released commit leaves them when its hub
# is killed in the middle of work. upgrade_test.go says what each task is for.
#
# It needs the repository's history, Go, git, GNU tar and sqlite3. Set OYAKATA_RELEASE to a program
# built from that commit to skip the build.
set -eu
release=d1cfca5
here=$(cd "$(dirname "$0")" && pwd)
temp=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$temp"' EXIT

if [ -z "${OYAKATA_RELEASE:-}" ]; then
	mkdir "$temp/source"
	git -C "$(git -C "$here" rev-parse --show-toplevel)" archive $release | tar -x -C "$temp/source"
	OYAKATA_RELEASE=$temp/oyakata
	CGO_ENABLED=1 go build -C "$temp/source" -o "$OYAKATA_RELEASE" ./cmd/oyakata
fi

base=$temp/base
mkdir -p "$base/project" "$temp/home"
cd "$base/project"
clean() {
	env -i PATH=/usr/bin:/bin HOME="$temp/home" LANG=C.UTF-8 OYAKATA_STATE_DIR="$base/state" GIT_CONFIG_NOSYSTEM=1 \
		GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com "$@"
}
oyakata() { clean "$OYAKATA_RELEASE" "$@"; }
# fails runs a command that must fail.
fails() { if "$@"; then echo "expected to fail: $*" >&2; exit 1; fi; }
await() { until [ -s "$1" ]; do sleep 0.05; done; }

cat > AGENT.yaml <<'YAML'
available_workers: [job, vault]
workers:
  job: {kind: shell}
  vault: {kind: shell, locality: local}
checks: {counted: "echo checked >> checks.log"}
security_policy:
  isolation: "off"
  audit_log: {retention_days: 36500}
  data_classification:
    - {type: personal_info, allowed_workers: [vault]}
    - {type: public, allowed_workers: [job]}
YAML
printf '*.log\n*.pid\n' > .gitignore
echo original > contested.txt
clean git init -q --template= -b main
clean git add -A
clean git commit -qm Start

delegate() { oyakata delegate -w job --class public "$@"; }
delegate --wait --workspace worktree 'echo feature > feature.txt; echo written'
delegate --after 1 --workspace shared 'cat feature.txt'
fails delegate --wait 'echo half way; exit 3'
delegate --workspace worktree 'echo theirs > contested.txt; echo edited'
oyakata wait 4 || true
echo mine > contested.txt
fails oyakata accept 4
oyakata delegate -w vault --class personal_info 'echo report > "$OYAKATA_OUTPUT_DIR/report.txt"; echo a secret'
oyakata wait 5 || true
delegate --check counted 'echo ran >> ended.log; until [ -s go.pid ]; do sleep 0.05; done; echo finished'
delegate 'echo ran >> lost.log; echo $PPID $$ > lost.pid; exec sleep 600'
delegate --after 6 'cat checks.log'
await ended.log
await lost.pid
oyakata tasks --json > "$base/tasks.json"

# Task 6 ends while no hub runs. Task 7's shim is killed, and so records no ending.
kill -KILL "$(oyakata status --json | sed -n 's/.*"pid": *\([0-9]*\).*/\1/p')" $(cat lost.pid)
echo go > go.pid
await "$base/state/tasks/6/1/exit.json"
rm ./*.pid

# The board is kept as SQL, so that the test can put in its own paths and boot.
cd "$base"
{
	sqlite3 state/board.db .dump
	echo "PRAGMA user_version = $(sqlite3 state/board.db 'PRAGMA user_version');"
	echo "PRAGMA application_id = $(sqlite3 state/board.db 'PRAGMA application_id');"
} > board.sql
rm -r state/board.db* state/bin state/hub.log state/operator.token
find . -type p -delete
sed -i 's/127.0.0.1:[0-9]*/127.0.0.1:0/' state/hub.json # that port may be another program's
boot=$(cat /proc/sys/kernel/random/boot_id)
grep -rlIF -e "$base" -e "$boot" . | xargs sed -i -e "s|$base/project|@PROJECT@|g" -e "s|$base/state|@STATE@|g" -e "s|$boot|@BOOT@|g"
fails grep -rlF -e "$temp" -e "$boot" .
tar --sort=name --owner=0 --group=0 --numeric-owner -c . | gzip -9n > "$here/release.tar.gz"
