#!/bin/bash
# Usage: docker/test-image.sh FOLDER [base|build|train]...
# Builds the image with buildah and trains through it, as root, with no engine and no registry.
# The base is a fresh Debian 12 from this machine's apt source. Everything is kept in FOLDER.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(realpath -m "$1")
shift
buildah=(buildah --root "$folder/storage" --runroot "$folder/run" --storage-driver vfs)

fail() {
    echo "$*" >&2
    exit 1
}

base() {
    "${buildah[@]}" inspect --type image localhost/debian-base &>/dev/null && return
    local mirror container
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
    rm -rf "$folder/root"
    debootstrap --variant=minbase bookworm "$folder/root" ${mirror:+"$mirror"} >"$folder/base.log"
    rm -f "$folder"/root/var/cache/apt/archives/*.deb
    container=$("${buildah[@]}" from scratch)
    "${buildah[@]}" add --quiet "$container" "$folder/root" /
    "${buildah[@]}" commit --quiet --rm "$container" localhost/debian-base
    rm -rf "$folder/root"
}

build() {
    "${buildah[@]}" build --isolation chroot --pull-never --format docker \
        --build-arg BASE=localhost/debian-base --ignorefile docker/Dockerfile.dockerignore \
        --file docker/Dockerfile --tag localhost/descentd .
    "${buildah[@]}" rmi --prune >/dev/null
}

setting() {
    "${buildah[@]}" inspect --type image --format "{{$1}}" localhost/descentd
}

train() {
    local container entry_point run runner url daemon token
    container=$("${buildah[@]}" from --pull-never localhost/descentd)
    entry_point=$(setting 'index .Docker.Config.Entrypoint 0')
    run=("${buildah[@]}" run --isolation chroot)

    # buildah shares the host's network, so stay on loopback and give the token outright.
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
    rm -f "$folder/output"
    mkfifo "$folder/output"
    # shellcheck disable=SC2016 # the container's shell expands it
    "${run[@]}" --env DESCENTD_LISTEN=127.0.0.1:0 --env "DESCENTD_TOKEN=$token" "$container" -- \
        sh -c 'echo $$ && exec "$0"' "$entry_point" >"$folder/output" </dev/null &
    runner=$!
    exec 3<"$folder/output"
    read -r daemon <&3
    # shellcheck disable=SC2064 # the locals are gone by then
    trap "kill $daemon 2>/dev/null || true" EXIT
    read -r _ _ url <&3

    [ "$(stat -c %u "/proc/$daemon")" -ne 0 ] || fail "The daemon runs as root."
    "${run[@]}" --env "DESCENTD_LISTEN=${url#http://}" "$container" -- \
        sh -c "$(setting 'index .Docker.Config.Healthcheck.Test 1')" || fail "It is not healthy."
    tests/train_penguins.sh "$url" --header "Authorization: Bearer $token"

    kill -s "$(setting .Docker.Config.StopSignal)" "$daemon"
    wait "$runner" || fail "The daemon did not stop cleanly."
    trap - EXIT
    "${buildah[@]}" rm "$container" >/dev/null
    echo "The image trained, predicted and stopped cleanly."
}

[ "$(id -u)" -eq 0 ] || fail "debootstrap and buildah's chroot need root: use sudo."
mkdir -p "$folder"
[ $# -gt 0 ] || set -- base build train
for stage; do
    "$stage"
done
