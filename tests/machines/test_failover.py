"""Two gateways and three workers, while each of them, the database and a connection fail in turn."""

import asyncio
import signal
from collections import Counter
from contextlib import closing

import pytest

from tests.machines.postgres import Cable, Server
from tests.machines.site import Site
from tests.rig import Hold, Say, Shell

WORKERS = {"one": 1001, "two": 1002, "three": 1003}  # and the chat of each


async def leader(site):
    return (await site.shows("runs the bot")).partition(": up, runs")[0].rpartition(" ")[2]


class Round:
    """A turn on each worker that has run its tool when the fault comes, a message during it, and a job after it."""

    def __init__(self, site, name):
        self.site, self.name = site, name
        self.holds = {chat: Hold(f"HELD {name} {chat}.") for chat in WORKERS.values()}

    async def __aenter__(self):
        for chat, held in self.holds.items():
            self.site.desk.ask(Shell(f"echo {self.name} >> ran"), held, user=chat)
        await self.site.desk.until(lambda: all(each.reached.is_set() for each in self.holds.values()), 90)
        return self

    def go_on(self):
        for chat, held in self.holds.items():
            held.release()
            self.site.desk.ask(Shell(f"echo {self.name}-during >> ran"), Say(f"NEXT {self.name} {chat}."), user=chat)

    async def __aexit__(self, kind, *error):
        for chat in () if kind else self.holds:
            await self.site.desk.answer(f"NEXT {self.name} {chat}.", 90)


@pytest.mark.timeout(900)
async def test_nothing_is_lost_and_nothing_runs_twice(stage):
    with closing(Server()) as server, closing(Site(stage, server.database())) as site:
        async with Cable(server) as cable:
            try:
                await play(site, server, cable)
            finally:
                print(site.logs())


async def play(site, server, cable):
    machines, desk, rounds = site.machines, site.desk, []
    for gateway in (desk, site.add("server", gateway=True)):
        gateway.config["telegram"]["allowed_users"] = list(WORKERS.values())
    for name in WORKERS:
        site.add(name, url=cable.to(site.url) if name == "one" else None)
    await site.start(*machines)
    for name, chat in WORKERS.items():
        await site.enter(name, user=chat)
    job = desk.model.script(Shell("echo job >> jobs"), Say("JOB DONE"))
    await site.say(f"/cron add every 1m Pulse: {job.cue}", "Made the job", user=1002)

    def fault(name):
        rounds.append(name)
        return Round(site, name)

    for number in range(2):
        first = await leader(site)
        async with fault(f"gateway{number}") as turns:
            site.api.say("/cron run Pulse", user=1002)
            machines[first].kill()
            turns.go_on()
        assert await leader(site) != first
        await site.start(first)
    for name in WORKERS:
        async with fault(name) as turns:
            machines[name].kill()
            turns.go_on()
            await site.start(name)
    async with fault("database") as turns:
        await asyncio.to_thread(server.stop)
        turns.go_on()
        await desk.until(lambda: all("database cannot be used" in each.log() for each in machines.values()))
        await asyncio.to_thread(server.start)
    async with fault("cable") as turns:
        cable.lose_answer_to = b"HELD cable 1001."
        turns.go_on()
        await desk.until(lambda: cable.is_cut)
        await site.shows("one: down")
        cable.mend()

    said = [each.text for each in site.api.messages.values() if "possible repeat" not in each.text]
    for name, chat in WORKERS.items():
        assert (machines[name].project / "ran").read_text().split() == [
            word for each in rounds for word in (each, f"{each}-during")
        ]
        for marker in (f"{word} {each} {chat}." for each in rounds for word in ("HELD", "NEXT")):
            assert marker in site.api.transcript(chat) and sum(marker in text for text in said) <= 1
    site.api.say("/cron disable Pulse", user=1002)
    while not await desk.events("routine.toggled"):
        pass
    while len(started := await desk.events("run.started")) != len(await desk.events("run.finished")):
        pass
    dues = Counter(each["data"].get("due") for each in started)
    assert dues.pop(None) <= 2 and set(dues.values()) <= {1}
    assert len((machines["two"].project / "jobs").read_text().split()) == len(started)
    for each in machines.values():
        assert (await each.cli("verify")).code == 0 and "Traceback" not in each.log()


async def test_a_leader_that_was_paused_starts_nothing_when_it_wakes(site):
    desk, laptop = site.desk, site.add("laptop")
    site.add("server", gateway=True)
    await site.start("desk")
    await site.start("server", "laptop")
    await site.enter("laptop")
    job = desk.model.script(Shell("echo job >> jobs"), Say("JOB DONE"))
    await site.say(f"/cron add daily 09:00 Pulse: {job.cue}", "Made the job")
    assert await leader(site) == "desk"

    desk.process.send_signal(signal.SIGSTOP)
    await site.shows("server: up, runs")
    await site.shows("desk: down")
    assert (await laptop.cli("cron", "run", "Pulse")).code == 0
    desk.ask(Say("MEANWHILE"))
    desk.process.send_signal(signal.SIGCONT)
    await desk.answer("MEANWHILE")
    await site.shows("desk: up")

    assert await leader(site) == "server" and (laptop.project / "jobs").read_text() == "job\n"
    assert [site.api.transcript().count(each) for each in ("MEANWHILE", "JOB DONE")] == [1, 1]
    epoch = 0
    for event in await laptop.events():
        epoch += event["type"] == "machine.lead_taken"
        if event["type"] in ("delivery.attempted", "update.received"):
            assert event["epoch"] == epoch
