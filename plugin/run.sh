# What the plugin runs: `run.sh hook HOST` for each event, and `run.sh mcp HOST` for the tools.
# Nothing may be written in the plugin's folder, as Codex would stop trusting it.
job=$1 host=$2 root=${0%/plugin/run.sh}
environment=${XDG_DATA_HOME:-$HOME/.local/share}/aforesaid/venv
python=$environment/bin/python
IFS='"' read -r _ version _ < "$root/src/aforesaid/_version.py"

# Whether `aforesaid connect` has entered its own hooks, for the user or in this project.
is_connected() {
  if [ "$host" = codex ]; then
    set -- "${CODEX_HOME:-$HOME/.codex}/hooks.json"
    folder=$PWD
    while [ -n "$folder" ] && [ "$folder" != "$HOME" ]; do
      set -- "$@" "$folder/.codex/hooks.json"
      [ -e "$folder/.git" ] && break
      folder=${folder%/*}
    done
  else
    set -- "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" \
      "${CLAUDE_PROJECT_DIR:-$PWD}/.claude/settings.local.json"
  fi
  grep -qs "aforesaid hook $host" "$@"
}

# Beside a connection the plugin only keeps its runtime whole, which the connection may be using.
if [ -e "$environment/serves-$version" ] && [ -x "$python" ]; then
  if is_connected; then
    [ "$job" = hook ] && exit 0
  elif [ "$job" = hook ]; then
    "$python" -E -P -m aforesaid hook "$host" && exit 0  # It fails only if it cannot start.
  elif "$python" -I -c 'import aforesaid'; then
    exec "$python" -E -P -m aforesaid mcp --host "$host"
  fi
fi

PATH=$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin  # Desktop apps get a short one.
for python in python3 python3.14 python3.13 python3.12 python3.11; do
  if "$python" -I -S -c 'import tomllib' 2>/dev/null; then  # It came with Python 3.11.
    exec "$python" -I -S -B "$root/plugin/first_use.py" "$job" "$host"
  fi
done
if [ "$job" = hook ] && grep -q '"hook_event_name": *"SessionStart"'; then
  echo '{"systemMessage": "Aforesaid needs Python 3.11 to 3.14. Install one, as with `uv python install 3.13`."}'
fi
