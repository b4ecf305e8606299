#!/bin/sh
# Packs the programs in bin/ into dist/: an archive, a .deb where there is dpkg-deb, and their checksums.
set -eu
version=${1#v}
name=oyakata-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
rm -rf dist
mkdir dist

internal/dist/stage.sh "$work/$name"
tar -C "$work" --owner=0 --group=0 -cf - "$name" | gzip -n >"dist/$name.tar.gz"

if command -v dpkg-deb >/dev/null; then
  case $version in # a version begins with a digit, and an untagged build sorts before every release
    [0-9]*.*) ;;
    *) version=0~$version ;;
  esac
  ZSH_FUNCTIONS=vendor-completions internal/dist/stage.sh "$work/deb/usr"
  gzip -9n "$work"/deb/usr/share/man/man1/*
  mkdir "$work/deb/DEBIAN"
  cat >"$work/deb/DEBIAN/control" <<CONTROL
Package: oyakata
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The oyakata project
Section: devel
Priority: optional
Installed-Size: $(du -sk "$work/deb/usr" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2))
Recommends: git (>= 1:2.38), bubblewrap
Suggests: chromium
Description: orchestrator for coding agents
 Lets one coding agent hand work to others, and carry on talking to you.
CONTROL
  install -D -m 644 internal/dist/apparmor "$work/deb/usr/share/oyakata/apparmor"
  install -m 755 internal/dist/postinst internal/dist/postrm "$work/deb/DEBIAN"
  dpkg-deb --root-owner-group -Zgzip --build "$work/deb" dist >/dev/null
else
  echo 'There is no dpkg-deb here, so only the archive is made.' >&2
fi
(cd dist && sha256sum oyakata* >SHA256SUMS && cat SHA256SUMS)
