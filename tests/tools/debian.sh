# shellcheck shell=bash
# For scripts that unpack Debian's packages. They need no privilege: apt works on a state of its own, so the machine's
# sources, packages and architectures stay as they are.

# The mirrors from which this machine's apt takes the suites that match the pattern, as lines of "URI SUITE".
mirrors_of() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Created-By: Packages' |
        grep -E " ($1)\$" | sort -u || { echo "apt needs Debian's suite $1 among its sources" >&2 && return 1; }
}

# Usage: unpack_debian FOLDER ARCHITECTURE MIRRORS PACKAGE...
unpack_debian() (
    root=$1 architecture=$2 mirrors=$3
    shift 3
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state"/{lists/partial,none,debs}
    touch "$state/status"
    while read -r mirror; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror main"
    done <<<"$mirrors" >"$state/sources.list"
    apt=(apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none")

    "${apt[@]}" update
    cd "$state/debs" || exit
    "${apt[@]}" download "$@"
    rm -rf "$root"
    mkdir -p "$root"
    for package in *.deb; do
        dpkg-deb --extract "$package" "$root"
    done

    # Absolute links would lead out, to this machine's own files.
    find "$root" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln --symbolic --force --no-dereference --relative "$root$(readlink "$link")" "$link"
    done
)

# Usage: serves_suite MIRROR SUITE
serves_suite() (
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file "${1%/}/dists/$2/InRelease" "$state/release"
)
