"""A real PostgreSQL server, and a real transaction pooler, in a scratch folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.machine import TOOLS, free_port, wait_until

# Neither program runs as root.
AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def find(name, folder):
    program = shutil.which(name, path=f"{TOOLS / folder}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip(f"{name} is not installed; .ci/install/postgres.sh installs it")
    return program


def answers(url):
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True


class Postgres:
    def __init__(self, folder, settings):
        self.folder, self.port, self._numbers = folder, free_port(), count()
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        initdb = [find("initdb", "postgres/bin"), "data", "--no-sync", "--auth=trust"]
        assert self._spawn(*initdb, "-U", "admin", "-E", "UTF8", "--no-locale").wait() == 0

    def _spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, env={}, stdout=log, stderr=log, **AS_NOBODY
            )

    def start(self):
        options = [f"--{setting}" for setting in self._settings]
        program = find("postgres", "postgres/bin")
        self._process = self._spawn(program, "-D", "data", "-p", str(self.port), *options)
        wait_until(lambda: self._process.poll() is not None or answers(self.url("postgres")))
        assert self._process.poll() is None, (self.folder / "log").read_text()

    def crash(self):
        """Stop at once, with no checkpoint, so that the next start must recover."""
        self._process.send_signal(3)
        self._process.wait()

    def url(self, database, role="admin"):
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def run(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        name = f"db{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} {options}")
        return name

    @contextmanager
    def pooler(self, database):
        """The URL of a pooler that hands each transaction to any of two connections."""
        port = free_port()
        (self.folder / "pooler.ini").write_text(
            f"[databases]\n{database} = host=127.0.0.1 port={self.port} user=admin\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_reset_query_always = 1\n"
        )
        process = self._spawn(find("pgbouncer", "pgbouncer/usr/sbin"), "pooler.ini")
        try:
            url = f"postgresql://admin@127.0.0.1:{port}/{database}"
            wait_until(lambda: answers(url))
            yield url
        finally:
            process.kill()
            process.wait()


@contextmanager
def running_postgres(*settings):
    with tempfile.TemporaryDirectory(prefix="aforesaid-pg-") as name:
        if AS_NOBODY:
            os.chown(name, AS_NOBODY["user"], AS_NOBODY["group"])
        server = Postgres(Path(name), settings)
        server.start()
        try:
            yield server
        finally:
            server.crash()
