#!/bin/sh
# Installs the programs in bin/ under a prefix, with their completions and manual pages.
set -eu
prefix=$1
export LC_ALL=C

# put MODE PATH writes stdin there by a rename, so that a program that is running keeps its old file.
put() {
  mkdir -p "$(dirname "$prefix/$2")"
  cat >"$prefix/$2.new"
  chmod "$1" "$prefix/$2.new"
  mv -f "$prefix/$2.new" "$prefix/$2"
}

help() {
  [ "$1" != hermes ] || set -- "$@" --language en
  "bin/$@" --help
}

# describe PROGRAM [COMMAND...] prints the help of each command under one as roff.
describe() {
  help "$@" | sed -n '/^Usage:/,/^Flags:/p' | sed -n '/^\(Usage\|Examples\|Aliases\):/,/^$/!s/^  \([a-z][a-z]*\)  *[A-Z].*/\1/p' | while read -r command; do
    case $command in help | completion | hermes) continue ;; esac
    printf '.SS "%s"\n' "$* $command"
    help "$@" "$command" | awk -f internal/dist/roff.awk
    describe "$@" "$command"
  done
}

manual() {
  printf '.TH %s 1 "" "%s"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH DESCRIPTION\n' "$1" "$(bin/oyakata --version)" "$1" "$2"
  help "$1" | awk -v top=1 -f internal/dist/roff.awk
  describe "$1" | sed '1s/^/.SH COMMANDS\
/'
  printf '.SH SEE ALSO\nThe manual, in share/doc/oyakata under the prefix at which this is installed.\n'
}

umask 022
if ! mkdir -p "$prefix/bin" 2>/dev/null || [ ! -w "$prefix/bin" ]; then
  echo "Cannot write to $prefix/bin: give a folder of your own, as in make install PREFIX=~/.local" >&2
  exit 1
fi
for program in oyakata hermes; do
  put 755 "bin/$program" <"bin/$program"
done
ln -sf oyakata "$prefix/bin/start_master"
manual oyakata 'let one coding agent hand work to others' | put 644 share/man/man1/oyakata.1
manual start_master 'run the master agent in this terminal' | put 644 share/man/man1/start_master.1
manual hermes 'research a question on the web, with checked quotations' | put 644 share/man/man1/hermes.1
for program in oyakata hermes; do
  "bin/$program" completion bash | put 644 "share/bash-completion/completions/$program"
  "bin/$program" completion zsh | put 644 "share/zsh/${ZSH_FUNCTIONS:-site-functions}/_$program"
  "bin/$program" completion fish | put 644 "share/fish/vendor_completions.d/$program.fish"
done
for page in README*.md docs/*; do
  put 644 "share/doc/oyakata/$page" <"$page"
done
