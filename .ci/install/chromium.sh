#!/usr/bin/env bash
# Install Debian's Chromium, which the web page's tests drive, and fonts for it. Safe to repeat.
# Debian keeps only its latest build, so the version is not pinned.
set -euo pipefail

command -v chromium > /dev/null && exit 0

export DEBIAN_FRONTEND=noninteractive
apt_get=(apt-get --quiet --quiet --option DPkg::Lock::Timeout=300)
"${apt_get[@]}" update
"${apt_get[@]}" install --yes --no-install-recommends chromium fonts-dejavu-core fonts-inter
