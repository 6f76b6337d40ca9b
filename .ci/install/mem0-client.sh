#!/usr/bin/env bash
# Install mem0's TypeScript client into $AFORESAID_TEST_TOOLS/mem0-client, for the example that uses
# it. It runs on the Node.js of hosts.sh. Safe to repeat.
set -euo pipefail

package=mem0ai@3.3.1

tools="${AFORESAID_TEST_TOOLS:-.tools}"
[[ -x "$tools/hosts/bin/node" ]] || "$(dirname "$0")/hosts.sh"
mkdir -p "$tools/mem0-client"
cd "$tools/mem0-client"
[[ -f installed && "$(cat installed)" == "$package" ]] && exit 0

# Its peers are the databases of mem0's own engine, which the client does not use.
PATH="$PWD/../hosts/node/bin:$PATH" npm install --prefix . --ignore-scripts --no-audit --no-fund \
  --no-package-lock --legacy-peer-deps --loglevel error "$package"
echo "$package" > installed
