#!/bin/bash
# Usage: tests/run.sh PROGRAM...
# Runs the test programs, TEST_JOBS at a time and through EMULATOR if that is set, and names those
# that failed.
set -u
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

run() {
    local log=$logs/${1//\//_} started=$SECONDS
    timeout --foreground 600 ${EMULATOR:+"$EMULATOR"} "$1" >"$log" 2>&1 || echo "$1" >>"$logs/failed"
    echo "$1: $((SECONDS - started)) s" >>"$log"
    flock "$logs" cat "$log"
}

for program; do
    [ "$(jobs -pr | wc -l)" -lt "${TEST_JOBS:-$(nproc)}" ] || wait -n
    run "$program" &
done
wait
if [ -e "$logs/failed" ]; then
    echo "Failed: $(paste -sd ' ' "$logs/failed")" >&2
    exit 1
fi
