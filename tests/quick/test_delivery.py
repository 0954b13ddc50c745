"""Messages that Telegram refuses, or leaves in doubt."""

import pytest

from domain import delivery
from domain.delivery import Delivery, DeliveryQueued
from tests.rig import GROUP, OWNER, Hold, Say


@pytest.mark.parametrize(
    ("place", "code", "refusal"),
    [
        (OWNER, 403, "Forbidden: bot was blocked by the user"),
        (GROUP, 403, "Forbidden: bot was kicked from the supergroup chat"),
        (GROUP, 400, "Bad Request: not enough rights to send text messages to the chat"),
    ],
)
async def test_an_answer_for_a_chat_that_is_shut_arrives_when_someone_next_writes_there(chat, place, code, refusal):
    chat.ask(hold := Hold("THE ANSWER"), chat=place, thread=3)
    await hold.reached.wait()
    fault = chat.api.reject(refusal, code=code, times=99)
    hold.release()
    await chat.until(lambda: fault.hits)
    await chat.settle()
    await chat.restart()
    await chat.clock.advance(86400)
    await chat.settle()
    assert fault.hits == 1
    fault.end()
    assert "has been waiting" not in await chat.send("/health", chat=GROUP + OWNER - place)
    assert "THE ANSWER" not in chat.api.transcript()
    assert "THE ANSWER" in await chat.send("/ping", chat=place)


async def test_a_send_that_met_a_restart_of_the_api_is_repeated_with_the_mark(chat):
    chat.api.restart()
    chat.ask(Say("THE ANSWER"))
    await chat.answer("possible repeat")
    assert [each.text for each in chat.api.messages.values()] == ["THE ANSWER", "(possible repeat)\nTHE ANSWER"]


async def test_an_answer_outlasts_a_long_run_of_errors_of_the_api(chat):
    fault = chat.api.reject("Internal Server Error", code=500, times=8)
    chat.ask(Say("THE ANSWER"))
    for hits in range(1, 9):
        await chat.until(lambda hits=hits: fault.hits >= hits)
        await chat.events()
        await chat.until(lambda: not chat.app.journal.writing)
        await chat.clock.advance(30)
    await chat.answer("THE ANSWER")


async def test_an_answer_that_was_never_confirmed_is_sent_again_with_a_tap(chat):
    chat.ask(Say("THE ANSWER"))
    answer = await chat.answer("THE ANSWER")
    log = chat.app.journal.log
    *_, sent = (
        each for each in log.read(0, log.head().position, [DeliveryQueued]) if "THE ANSWER" in str(each.message)
    )

    def lose(change):
        change = change.about(sent.session)
        change.say(sent.chat, sent.message, key="lost")
        for _ in range(delivery.MOST_REPEATS + 1):
            change.do(delivery.attempt, Delivery("lost"))
            change.do(delivery.doubt, Delivery("lost"))

    await chat.app.commit(lose)
    assert answer.text in await chat.tap(await chat.answer("may not have arrived"), "Send it again")
