#!/bin/sh
# The main job on a temporary copy of the example: snapshot, damage the memory, restore, audit.
set -eu

example=$(cd "$(dirname "$0")/kakeibo" && pwd)
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME FRIENDPACK_STORE="$HOME/snapshots"
cp -R "$example" "$HOME/kakeibo"
cd "$HOME/kakeibo"
memory=.friend/ai-interaction.memory.md

# Show a command, run it, and require its exit code.
step() {
    expected=$1
    printf '\n$ %s\n' "$2"
    code=0
    sh -c "$2" || code=$?
    [ "$code" = "$expected" ] || { echo "demo: exit code $code, not $expected" >&2; exit 1; }
}

step 0 "friendpack snapshot before-m6"
step 0 "echo '# Project Memory' > $memory"
step 3 "friendpack doctor -q"
step 0 "friendpack restore before-m6 --yes"
cmp "$example/$memory" "$memory"
step 0 "friendpack list"
step 1 "friendpack audit --for publish"
