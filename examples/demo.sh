#!/bin/sh
# The README's story on a copy of the example, in a home folder of its own.
# An argument is one more command to run there at the end.
set -eu

example=$(cd "$(dirname "$0")/kakeibo" && pwd)
HOME=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$HOME"' EXIT
unset CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CODEX_HOME GEMINI_CLI_HOME COPILOT_HOME
unset CURSOR_DATA_DIR CURSOR_CONFIG_DIR OPENCODE_DB OPENCODE_CONFIG_DIR XDG_CACHE_HOME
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

# Call the hook as Claude Code does.
hook() {
    printf '{"cwd":"%s","session_id":"demo","transcript_path":""%s}' "$PWD" "${2:+,$2}" |
        friendpack-hook claude "$1" > /dev/null
}

# Play a turn: its prompt, and the command that the agent runs, if any.
turn() {
    hook prompt "\"prompt\":\"$1\""
    if [ "${2:-}" ]; then
        call="\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"$2\"}"
        hook tool "$call"
        sh -c "$2"
        hook done "$call"
    fi
    hook stop
}

# The hooks save in the background.
wait_until_listed() {
    for _ in $(seq 100); do LANGUAGE=en friendpack list | grep -q "$1" && return; done
    echo "demo: \`friendpack list\` never showed $1" >&2
    exit 1
}

mkdir "$HOME/.claude"
step 0 "friendpack setup --yes --quiet"
printf '\n$ # An agent adds budget.py. In its next turn it breaks __main__.py, and deletes .env and data/.\n'
turn "Add a monthly budget" "echo 'LIMIT = 50_000' > kakeibo/budget.py"
turn "Simplify, then tidy up" "sed -i.bak 's/+= int/= int/' kakeibo/__main__.py && rm -r .env data kakeibo/*.bak"
wait_until_listed "tidy up.*removed"
printf '$ # Meanwhile you edit __main__.py by hand.\n'
sed 's/>8,/>10,/' kakeibo/__main__.py > "$HOME/edited"
cat "$HOME/edited" > kakeibo/__main__.py
turn "Why are the totals wrong?"
wait_until_listed " you "
step 0 "friendpack list"
step 0 "friendpack undo --yes"
diff -r "$example/data" data
test -f .env
test -f kakeibo/budget.py
sed 's/>8,/>10,/' "$example/kakeibo/__main__.py" | diff - kakeibo/__main__.py
step 0 "friendpack snapshot before-m6"
step 0 "rm -r kakeibo"
step 0 "friendpack restore before-m6 --yes"
test -f kakeibo/budget.py
step 1 "friendpack audit --for publish -q"
sh -c "${1:-true}"
