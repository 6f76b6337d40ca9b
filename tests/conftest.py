import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws literals from whichever of our modules are loaded, so a test's examples
# would depend on the tests that ran before it. It has no setting for that.
providers.is_local_module_file = lambda path: False


@pytest.fixture(autouse=True, scope="session")
def no_real_home(tmp_path_factory):
    """Keep every test, and every fixture, away from the developer's own vault and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AFORESAID_") and not name.startswith("AFORESAID_TEST_"):
                patch.delenv(name)
        patch.setenv("AFORESAID_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and os.environ.get("AFORESAID_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    """One real PostgreSQL server for all tests that leave it running."""
    from tests.support.postgres import running_postgres

    with running_postgres("fsync=off", "autovacuum_naptime=2") as server:
        yield server
