"""The fast tier: here `stage` and `chat` run the service in the test's own process. See tests/rig/quick.py."""

import pytest

from tests.conftest import STAGE
from tests.rig.quick import quick_stage


@pytest.fixture
async def stage(request, monkeypatch):
    async with quick_stage(monkeypatch) as stage:
        request.node.stash[STAGE] = stage
        yield stage
        assert "Traceback" not in stage.log(), stage.log()
