#!/bin/sh
# Usage: tests/run.sh PROGRAM...
# Runs every test program, through EMULATOR if that is set, and names those that failed.
failed=
for program; do
    echo "$program"
    timeout --foreground 600 ${EMULATOR:+"$EMULATOR"} "$program" 2>&1 || failed="$failed $program"
done
if [ -n "$failed" ]; then
    echo "Failed:$failed" >&2
    exit 1
fi
