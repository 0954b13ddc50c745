import contextlib
import os

import pytest

from tests.machines import postgres
from tests.rig import ENGINES, agents, missing, staged

STAGE = pytest.StashKey()


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): the system programs and further engines that it uses")


def skip_without(*programs):
    """A system program is optional. The agents are not, or a run that tried none of them would look like a pass."""
    if set(programs) & set(ENGINES) and not agents.are_installed():
        pytest.fail("This test needs Node and the agents. Run `make test`, or else `make quick`.", pytrace=False)
    if reasons := [reason for reason in map(missing, programs) if reason]:
        pytest.skip("; ".join(reasons))


def pytest_collection_modifyitems(items):
    """OpenCode's oldest accepted release is the pinned one, which need not be tried twice."""

    def is_repeat(item):
        given = getattr(item, "callspec", None) and item.callspec.params
        return given and given.get("oldest") and given.get("engine") == "opencode"

    items[:] = [item for item in items if not is_repeat(item)]


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        skip_without(*marker.args)


def fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TAPELINE_TESTS_NO_SKIP") == "1":
        report.outcome = "failed"
        report.longrepr = f"TAPELINE_TESTS_NO_SKIP allows no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when != "teardown" and (stage := item.stash.get(STAGE, None)):
        report.sections += [("the service's log", stage.log()[-12_000:]), ("Telegram", stage.api.describe())]
    return fail_if_skipped(report)


@pytest.fixture(params=ENGINES)
def engine(request):
    skip_without(request.param)
    return request.param


@pytest.fixture
def oldest():
    """Whether the stage has its engine's oldest accepted release. A module overrides this to try both."""
    return False


@pytest.fixture
async def stage(request, oldest):
    """Not started yet, with approvals on "auto". Its engine is Claude Code, unless the test takes `engine`."""
    name = request.getfixturevalue("engine") if "engine" in request.fixturenames else "claude"
    skip_without(name, "git")
    declared = {program for marker in request.node.iter_markers("needs") for program in marker.args}
    async with staged(name, others=declared.intersection(ENGINES)) as stage:
        request.node.stash[STAGE] = stage
        if oldest:
            skip_without("oldest")
            agents.link_oldest(stage.bin, name)
        yield stage


@pytest.fixture
async def chat(stage):
    await stage.start()
    return stage


@pytest.fixture(scope="session")
def server():
    if not postgres.program("initdb"):
        pytest.skip(postgres.MISSING)
    with contextlib.closing(postgres.Server()) as server:
        yield server


@pytest.fixture
def url(server):
    return server.database()
