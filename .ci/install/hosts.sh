#!/usr/bin/env bash
# Install the nine coding agents that the host tests drive, and the Node.js that they need.
# Their launchers end up in $AFORESAID_TEST_TOOLS/hosts/bin. Safe to repeat.
set -euo pipefail

node_version=24.16.0
deepseek=deepseek-harness-sdk==0.2.1rc2
npm_packages=(
  @anthropic-ai/claude-code@2.1.358
  @earendil-works/pi-coding-agent@1.10.0
  @github/copilot@1.0.102
  @google/gemini-cli@0.72.0
  @openai/codex@0.177.3
  @qwen-code/qwen-code@0.24.4
  openclaw@2026.9.6
  opencode-ai@1.19.5
)

# DeepSeek Harness runs no command without a sandbox.
if ! command -v bwrap >/dev/null; then
  apt-get update -qq
  apt-get install -qq --yes bubblewrap >/dev/null
fi

mkdir -p "${AFORESAID_TEST_TOOLS:-.tools}/hosts"
cd "${AFORESAID_TEST_TOOLS:-.tools}/hosts"
wanted="$node_version $deepseek ${npm_packages[*]}"
[[ -f installed && "$(cat installed)" == "$wanted" ]] && exit 0

if [[ ! -x node/bin/node || "$(node/bin/node --version)" != "v$node_version" ]]; then
  rm -rf node
  micromamba create --quiet --yes --prefix "$PWD/node" --channel conda-forge "nodejs=$node_version"
fi
export PATH="$PWD/node/bin:$PATH"

python3 -m venv deepseek
deepseek/bin/pip install --quiet --disable-pip-version-check "$deepseek" &
pip_job=$!
npm install --prefix npm --ignore-scripts --no-audit --no-fund --no-package-lock \
  --loglevel error "${npm_packages[@]}"
wait "$pip_job"

# Without install scripts, three of the packages leave their native program unlinked.
architecture=$(node --print process.arch)
mkdir -p bin
ln -sf ../node/bin/node bin/node
ln -sf "../npm/node_modules/@anthropic-ai/claude-code-linux-$architecture/claude" bin/claude
ln -sf "../npm/node_modules/opencode-linux-$architecture/bin/opencode" bin/opencode
ln -sf "../npm/node_modules/@github/copilot-linux-$architecture/copilot" bin/copilot
for program in codex gemini openclaw pi qwen; do
  ln -sf "../npm/node_modules/.bin/$program" "bin/$program"
done
ln -sf ../deepseek/bin/dsh bin/dsh
echo "$wanted" > installed
