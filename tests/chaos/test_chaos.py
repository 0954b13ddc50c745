import pytest

from tests.chaos.faults import WEIGHTS
from tests.chaos.run import chaos_on


@pytest.mark.needs("disks")
@pytest.mark.timeout(900)
async def test_one_fault_of_each_kind_breaks_no_promise(stage):
    async with chaos_on(stage, seed=1) as chaos:
        await chaos.strike(len(WEIGHTS))
        assert await chaos.complaints() == []
        assert chaos.faults.landed.keys() == WEIGHTS.keys()
