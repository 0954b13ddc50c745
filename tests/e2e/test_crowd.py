"""Many chats and long use, on replayed engine output. Their times are in the benchmarks `crowd` and `long_use`."""

import pytest

from adapters.app.workers.driver import LARGEST_SPOOL
from tests.rig import GROUP, OWNER
from tests.rig.replay import played, recording, replay_on

TURNS = ["first", "second", "third"]


def answers(stage):
    sent = [shown for shown in stage.api.shown if not shown.preview]
    return [(shown.chat, answer.marker) for shown in sent if (answer := played(shown))]


@pytest.mark.timeout(400)
async def test_fifty_chats_get_every_answer_in_order_inside_telegrams_limits(stage):
    replay_on(stage, await recording())
    people, groups = range(OWNER, OWNER + 45), range(GROUP, GROUP + 5)
    stage.config["telegram"] |= {"allowed_users": list(people), "messages_per_second": 1}
    stage.api.flood_limits = True
    await stage.start()
    for marker in TURNS:
        for chat in (*people, *groups):
            stage.api.say(f"{marker} 1", chat=chat, user=max(chat, OWNER))
    await stage.until(lambda: len(answers(stage)) >= 150, 300)
    assert sorted(answers(stage), key=lambda each: each[0]) == [
        (chat, marker) for chat in (*groups, *people) for marker in TURNS
    ]
    assert not stage.api.refusals


async def test_a_full_spool_is_dropped_before_the_next_turn_and_the_session_goes_on(stage):
    recorded = await recording()
    replay_on(stage, recorded | {"opening": "x" * (LARGEST_SPOOL * 2 // 3) + "\n" + recorded["opening"]})
    await stage.start()
    for marker in TURNS:
        stage.api.say(f"{marker} 0")
        await stage.answer(marker)
    assert sum(each.stat().st_size for each in stage.state.glob("engines/*/out")) < LARGEST_SPOOL
    assert len(await stage.events("engine.launched")) == 2
    assert len(await stage.events("engine.identified")) == 1
