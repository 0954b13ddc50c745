"""Schedules in the chat: understood whole and said back, or asked about."""


async def test_a_schedule_is_said_back_and_leaves_the_name_alone(chat):
    said = await chat.send("/cron add at 7am every weekday Build: check it")
    assert "Made the job “Build”" in said and "It runs every weekday at 07:00." in said
    assert "seems to belong to the schedule" in await chat.send("/cron add daily 9am until March Build: check it")
    assert "takes only an interval" in await chat.send("/watch add http://127.0.0.1:9/ 2h between 9 and 17 Shop: price")
    assert len(await chat.events("routine.defined")) == 1


async def test_a_name_that_is_asked_for_is_never_read_as_a_schedule(chat):
    assert "It will run every day at 09:00." in await chat.send("/cron add daily 9:00")
    assert "Made the job “Monday board”" in await chat.send("Monday board: what is due every week?")
