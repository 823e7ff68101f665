# shellcheck shell=bash disable=SC2034 # the scripts that read this file use its variables
# The start of each packaging/FORMAT/build, which takes TREE VERSION ARCH FOLDER and writes one package to FOLDER.
# TREE is from packaging/portable/stage. Leaves a scratch folder in $work.
set -euo pipefail
umask 022

[ $# = 4 ] || { echo "Usage: $0 TREE VERSION ARCH FOLDER" >&2 && exit 2; }
tree=$(realpath "$1") version=$2 arch=$3 out=$(realpath "$4")
here=$(dirname "$(realpath "$0")")
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date +%s)}
export LC_ALL=C.UTF-8 TZ=UTC

maintainer=$(<"$here/../maintainer")
summary="always-on profiler for the JVM"
description=$(<"$here/../description.txt")
# Debian and OCI name processors alike.
debian_arch=$(sed 's/x86_64/amd64/; s/aarch64/arm64/' <<<"$arch")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Usage: archive FOLDER MEMBER... Prints a tar file that depends on the contents alone.
archive() {
    tar --create --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
        --directory "$@"
}

# Usage: copy_programs FOLDER. What `ringprof install` copies.
copy_programs() {
    mkdir -p "$1"
    cp "$tree/usr/bin/ringprof" "$tree"/usr/lib/ringprof/* "$tree"/usr/share/doc/ringprof/{LICENSE,NOTICES} "$1/"
    cp -r "$tree/usr/share/ringprof/presets" "$1/"
}
