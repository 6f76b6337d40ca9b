#!/usr/bin/env bash
# Install the MCP conformance suite, in one version for each protocol revision, into
# $AFORESAID_TEST_TOOLS/mcp-conformance. It runs on the Node.js of hosts.sh. Safe to repeat.
set -euo pipefail

packages=(
  conformance-2025-11-25@npm:@modelcontextprotocol/conformance@0.1.16
  conformance-2026-07-28@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
)

tools="${AFORESAID_TEST_TOOLS:-.tools}"
[[ -x "$tools/hosts/bin/node" ]] || "$(dirname "$0")/hosts.sh"
mkdir -p "$tools/mcp-conformance"
cd "$tools/mcp-conformance"
[[ -f installed && "$(cat installed)" == "${packages[*]}" ]] && exit 0

PATH="$PWD/../hosts/node/bin:$PATH" npm install --prefix . --ignore-scripts --no-audit --no-fund \
  --no-package-lock --no-bin-links --loglevel error "${packages[@]}"
echo "${packages[*]}" > installed
