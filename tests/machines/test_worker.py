"""A folder on another machine works as one of the gateway's own."""

import shutil

import pytest

from tests.desk.terminal import terminal
from tests.machines.postgres import PASSWORD, Cable
from tests.rig import Hold, Say, Shell, Write


async def test_a_chat_works_on_a_worker_with_each_engine(engine, site):
    desk, laptop = site.desk, site.add("laptop", approvals="ask")
    await site.start("desk", "laptop")
    await site.say("/add far Laptop:~/project", f"{engine} in laptop:{laptop.project}")

    steps = (
        Write(laptop.project / "made.txt", "from afar\n"),
        (held := Hold("DONE\nAttach: made.txt", first="SO FAR é")),
    )
    script = desk.ask(*steps, **site.api.document("notes.txt", b"SENT ALONG"))
    site.api.tap(await desk.card("Once"), "Once")  # the worker's mode holds, although the gateway's is auto
    await site.api.wait(lambda shown: shown.preview and "SO FAR é" in shown.text and "made.txt" in shown.text)
    held.release()
    await site.api.wait(lambda shown: [each.data for each in shown.uploads] == [b"from afar\n"])
    assert "SENT ALONG" in script.prompt and list(laptop.project.glob(".tapeline-uploads/*/notes.txt"))

    await site.say("/diff", "+from afar")
    assert [each["session"] for each in (await laptop.cli("blame", "made.txt", "--json")).lines]
    await site.say("/undo", "The turn is undone")
    assert not (laptop.project / "made.txt").exists()
    assert [path.name for path in desk.project.iterdir() if path.name != ".git"] == ["README.md"]
    assert "Traceback" not in site.logs()


async def test_commands_and_jobs_run_where_the_folder_is(site):
    desk, laptop = site.desk, site.add("laptop", approvals="ask")
    (laptop.project / "only-here.txt").write_text("a needle\n")
    await site.start("desk", "laptop")
    await site.say("/add far phone:/srv", "No machine is named 'phone'. There are:")
    await site.say("/add far laptop:/no/such", "/no/such is not a folder")
    site.api.say("/add far laptop:~/project")
    await site.say("/ls", "only-here.txt")  # it waits for the command before it
    for command, expected in {
        "/read only-here.txt": "a needle",
        "/search needle": "only-here.txt:1",
        "/shell echo $HOME": str(laptop.home),
        "/status": "Machine: laptop",
        "/models": "Models of claude",
        "/mode": "mode is ask",
        "/org": f"laptop:{laptop.project}",
        "/list": f"far: laptop:{laptop.project}",
    }.items():
        await site.say(command, expected)

    await site.say("/org", "laptop: up")

    desk.ask(Shell("touch one"), Shell("touch two"), Say("BOTH"))
    card = await desk.card("Always")
    assert f"Run in laptop:{laptop.project}" in card.text
    site.api.tap(card, "Always")
    await desk.answer("BOTH")
    await site.say("/permissions", f"Always allowed in laptop:{laptop.project}")

    job = desk.model.script(Shell("touch by-the-job"), Say("JOB DONE"))
    await site.say(f"/cron add daily 09:00 Nightly: {job.cue}", f"in laptop:{laptop.project}, mode ask")
    await site.say("/cron run Nightly", "JOB DONE")
    assert (laptop.project / "by-the-job").exists()

    await site.say("/worktree side", "now works on side")
    await site.say("/shell git branch --show-current", "side")
    await site.say("/create laptop:fresh", f"is ready in laptop:{laptop.home}")
    await site.say(f"/add near {desk.project}", f"in desk:{desk.project}")
    assert "only-here" not in (await site.say("/ls", "README.md")).text
    await site.say("/restart", "is back")
    assert laptop.log().count("Serving on") == 1 and "Traceback" not in site.logs()


async def test_a_message_for_a_sleeping_machine_waits_and_the_chat_is_told(site):
    desk, laptop = site.desk, site.add("laptop")
    await site.start("desk", "laptop")
    await site.enter("laptop")
    await laptop.stop()
    early = desk.ask(Say("EARLY ONE"))  # perhaps before anybody has noticed
    await desk.answer("laptop is asleep or offline. Your message runs when it is back")
    await site.shows("laptop: down")
    await site.say("/shell touch later", "That runs when it is back")
    await site.say("/undo", "Nothing was done")
    await site.say("/history", "no finished turn")
    await site.say("/health", "Healthy")
    assert not early.requests
    await site.start("laptop")
    await desk.answer("EARLY ONE")
    await desk.until((laptop.project / "later").exists)
    await site.api.until(lambda: "Your message runs" not in site.api.transcript())


async def test_two_homes_cannot_share_a_name(site):
    await site.start("desk")
    copy = site.add("laptop")
    copy.config["store"]["machine"] = "Desk"
    assert "belongs to another Tapeline" in (await copy.cli("sessions")).err
    clone = site.add("clone")
    clone.config["store"]["machine"] = "desk"
    shutil.copy(site.desk.state / "machine.id", clone.state)
    assert "already runs as the machine desk" in (await clone.cli("worker")).err
    await site.start("laptop")


async def test_a_database_that_falls_silent_is_named_and_keeps_no_service_from_ending(site, server):
    async with Cable(server) as cable:
        laptop = site.add("laptop", url=cable.to(site.url))
        await site.start("desk", "laptop")
        await site.enter("laptop")
        site.desk.ask(Say("AN ENGINE IS WARM"))
        await site.desk.answer("IS WARM")
        cable.is_silent = True
        await site.say("/shell touch later", "That runs when it is back")
        site.api.tap(await site.desk.card("Drop"), "Drop")
        await site.desk.answer("Dropped")
        await laptop.until(lambda: "has not answered" in laptop.log())
        assert await laptop.stop() == 0


async def test_the_first_gateways_zone_holds_on_all(site):
    site.desk.env["TZ"], site.add("server", gateway=True).env["TZ"] = "Asia/Tokyo", "UTC"
    await site.start("desk")
    await site.start("server")
    site.desk.kill()
    await site.say("/cron add daily 09:00 Early: look", "09:00 JST")


async def test_the_password_is_a_secret(site):
    desk = site.desk
    await site.start("desk")
    script = desk.ask(Shell("env; ps ax"), Say(f"It is {PASSWORD}"), text=f"Use {site.url}")
    await desk.answer("It is [secret]")
    await site.say("/config", "store.url = [secret]")
    desk.config["store"]["url"] = site.url.replace("s3cret", "wr0ng")
    refused = await desk.cli("log")
    assert refused.code == 1 and "password authentication failed" in refused.err
    seen = [site.api.transcript(), desk.log(), refused.err, str(script.requests[0]), *script.results]
    seen += [path.read_bytes().decode("latin-1") for path in desk.state.glob("*.db*")]
    assert not [each for each in seen if "cret-of-the" in each or "wr0ng" in each]


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("mysql://me:hunter2hunter2@127.0.0.1/x", "expected postgresql://"),
        ("postgresql://me:hunter2/hunter2@127.0.0.1/x", "%2F"),
        ("postgresql://me:hunter2@hunter2@127.0.0.1/x", "%40"),
        ("postgresql://me:hunter2hunter2@127.0.0.1/x?sslmod=1", "options after its question mark"),
    ],
)
async def test_a_bad_address_is_refused_without_its_password(stage, url, said):
    stage.config["store"] = {"url": url}
    refused = await stage.cli("sessions")
    assert refused.code == 1 and said in refused.err and "hunter2" not in refused.err


async def test_terminals_are_followed_only_on_the_machine_that_asked(site):
    desk, laptop = site.desk, site.add("laptop")
    laptop.config["store"]["machine"] = "laptop"
    assert (await laptop.cli("terminals", "on")).code == 0
    assert "under the name laptop" in (await laptop.cli("worker", "--name", "other")).err
    await site.start("desk", "laptop")
    await site.say("/away_on", "go to Telegram")
    assert (await desk.run("claude", "-p", desk.model.script(Say("AT THE DESK")).cue)).code == 0
    async with terminal(laptop) as screen:
        await screen.ask(Say("AT THE LAPTOP"))
        site.api.reply(await desk.answer("AT THE LAPTOP"), desk.model.script(Say("FROM THE PHONE")).cue, quote="LAPTOP")
        await screen.shows("FROM THE PHONE")
    assert [each["folder"] for each in (await desk.cli("sessions", "--json")).lines] == [f"laptop:{laptop.project}"]
