"""Moving a log, and the audit's commands on a shared one."""

import asyncio
import re
import subprocess

import httpx

from tests.rig import Say, Shell, Write
from tests.rig.stage import TAPELINE


def traces(folder, word):
    """grep, since files come and go meanwhile."""
    return subprocess.run(["grep", "-rlsF", "--devices=skip", word, folder], capture_output=True).stdout.split()


async def test_a_log_moves_with_its_head_and_goes_on(site, server):
    desk = site.desk
    del desk.config["store"]
    desk.config["approvals"] = "ask"
    await desk.start()
    desk.ask(Shell("touch one"), Say("BEFORE"))
    site.api.tap(await desk.card("Always"), "Always")
    await desk.answer("BEFORE")
    assert "already running" in (await desk.cli("migrate", site.url)).err
    await desk.stop()
    verified, source = (await desk.cli("verify")).out, (desk.state / "log.db").read_bytes()

    desk.env["TAPELINE_STORE__URL"] = site.url
    assert "Run `tapeline migrate`" in (await desk.cli("sessions")).err
    del desk.env["TAPELINE_STORE__URL"]
    desk.env["TAPELINE_STORE__MACHINE"] = "desk"
    for _ in range(2):
        moved = await desk.cli("migrate", site.url)
        assert moved.code == 0 and verified.partition("Head: ")[2].strip() in moved.out
    laptop = site.add("laptop")
    assert (await desk.cli("verify")).out == (await laptop.cli("verify")).out == verified

    await site.start("desk", "laptop")
    script = desk.ask(Shell("touch two"), Say("AFTER"))  # in the same session, under the same rule
    await desk.answer("AFTER")
    assert "BEFORE" in str(script.requests[0]) and (desk.project / "two").exists()
    assert (desk.state / "log.db").read_bytes() == source
    await desk.stop()
    assert "already has another log" in (await desk.cli("migrate")).err
    (desk.state / "config.toml").write_text("")
    assert "has no `url`" in (await desk.cli("sessions")).err


async def test_the_audit_works_from_any_machine_and_an_erasure_reaches_all(site, server, tmp_path):
    desk, laptop, idle = site.desk, site.add("laptop"), site.add("idle")
    await site.start("desk", "laptop")
    await site.enter("laptop")
    desk.ask(Write(laptop.project / "a.txt", "ZEBRAFISH"), Say("A ZEBRAFISH answer"), text="About ZEBRAFISH")
    await desk.answer("ZEBRAFISH answer")
    await site.say("/diff", "+ZEBRAFISH")
    [session] = (await idle.cli("sessions", "--json")).lines
    assert (await idle.cli("search", "zebrafish", "--json")).lines and traces(idle.state, "ZEBRAFISH")

    web = await asyncio.create_subprocess_exec(TAPELINE, "web", env=idle.env, stdout=subprocess.PIPE)
    address = (await web.stdout.readline()).decode().strip()
    async with httpx.AsyncClient(trust_env=False, timeout=40) as browser:
        page = f"{address}session?id={session['id']}"
        async with browser.stream("GET", f"{address}news") as changed:
            desk.ask(Say("LIVE ONE"))
            async for _ in changed.aiter_lines():
                if "LIVE ONE" in (text := (await browser.get(page)).text) and re.search("verified", text, re.I):
                    break
    web.kill()
    await web.wait()

    assert (await laptop.cli("backup", tmp_path / "backup")).code == 0
    forgot = await desk.cli("forget", session["id"], "--yes")
    assert forgot.code == 0 and "write-ahead log" in forgot.out
    await desk.until(lambda: (done := laptop.state / "wiped").exists() and done.read_text())
    assert not (await idle.cli("search", "zebrafish", "--json")).lines
    for stage in (desk, laptop, idle):
        assert (await stage.cli("verify")).code == 0
        await desk.until(lambda: not traces(stage.state, "ZEBRAFISH"))  # noqa: B023
    for store in laptop.state.glob("checkpoints/*/"):
        stored = await laptop.run("git", "--git-dir", store, "cat-file", "--batch-all-objects", "--batch")
        assert "ZEBRAFISH" not in stored.out
    server.sql("CHECKPOINT")
    assert not traces(server.data / "base", "ZEBRAFISH")

    again = site.add("again", url=server.database())
    assert (await again.cli("restore", tmp_path / "backup")).code == 0
    assert (await again.cli("migrate")).code == 0
    assert "A ZEBRAFISH answer" in (await again.cli("replay", session["id"])).out
