#!/usr/bin/env bash
# PostgreSQL with pgvector, and a transaction pooler, for the tests to start by themselves.
set -euo pipefail
tools=${AFORESAID_TEST_TOOLS:-.tools}

if [ ! -x "$tools/postgres/bin/postgres" ]; then
    micromamba create --quiet --yes --prefix "$(realpath -m "$tools/postgres")" \
        --override-channels --channel conda-forge postgresql pgvector
fi
if ! command -v pgbouncer >/dev/null && [ ! -x "$tools/pgbouncer/usr/sbin/pgbouncer" ]; then
    # Unpacked and not installed, as Debian's package would start a service.
    apt-get update -qq
    apt-get install -qq --yes libc-ares2 libevent-2.1-7 >/dev/null
    mkdir -p "$tools/pgbouncer"
    (cd "$tools/pgbouncer" && apt-get download -qq pgbouncer && dpkg -x pgbouncer_*.deb .)
fi
