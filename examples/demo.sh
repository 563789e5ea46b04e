#!/bin/sh
# The README's story on a copy of the example, in a home folder of its own.
# An argument is one more command to run there at the end.
set -eu

example=$(cd "$(dirname "$0")/kakeibo" && pwd)
HOME=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$HOME"' EXIT
unset CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CODEX_HOME GEMINI_CLI_HOME COPILOT_HOME
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME
export HOME FRIENDPACK_STORE="$HOME/snapshots"
cp -R "$example" "$HOME/kakeibo"
cd "$HOME/kakeibo"
rm -r tools
echo 'CURRENCY=JPY' > .env
printf '.env\n.friend\n' > .gitignore
git init -q
git add .
git -c user.name=Demo -c user.email=demo@example.com commit -qm Start

# Show a command, run it, and require its exit code.
step() {
    printf '\n$ %s\n' "$2"
    code=0
    sh -c "$2" || code=$?
    [ "$code" = "$1" ] || { echo "demo: exit code $code, not $1" >&2; exit 1; }
}

# Call the hook as Claude Code does, and wait until the checkpoint with this number is there.
hook() {
    printf '{"cwd":"%s","transcript_path":"",%s}' "$PWD" "$2" | friendpack-hook claude "$1"
    for _ in $(seq 100); do friendpack show "@$3" > /dev/null 2>&1 && break; done
}

step 0 "friendpack hooks install --agent all --yes --quiet"
printf '\n$ # An agent writes budget.py, and then runs git clean -fdx.\n'
hook prompt '"prompt":"Add budgets, then tidy up"' 1
echo 'LIMIT = 50_000' > kakeibo/budget.py
hook shell '"tool_input":{"command":"git clean -fdx"}' 2
git clean -qfdx
step 0 "friendpack list"
step 0 "friendpack restore '@-1' --yes"
diff -r "$example/.friend" .friend
test -f kakeibo/budget.py
step 0 "friendpack snapshot before-m6"
step 1 "friendpack audit --for publish -q"
sh -c "${1:-true}"
