"""What is particular to OpenCode: the server that Tapeline starts, and one of the person's own."""

import asyncio
import contextlib
import re
import subprocess

from tests.contract.moves import only, put, reply_to, running
from tests.rig import GROUP, Hold, Say, Shell

pytestmark = only("opencode")


async def test_one_server_serves_all_and_ends_with_the_last_relay(stage, engine):
    plugin = stage.project / ".opencode/plugin/p.js"
    put(plugin, f'import fs from "node:fs"; fs.writeFileSync("{stage.project}/ran", "");')
    await stage.start()
    assert "p.js" in (await reply_to(stage, "Hello", "cannot be enforced")).text
    plugin.unlink()

    peeking = Shell("echo [$OPENCODE_SERVER_PASSWORD]; cat ~/.tapeline/engines/opencode-*/password")
    script = stage.ask(peeking, Say("ONE"))
    stage.ask(Say("TWO"), chat=GROUP, thread=7)
    await stage.answer("ONE")
    await stage.answer("TWO")
    password = next(stage.state.glob("engines/opencode-*/password")).read_text()
    assert script.results == [f"[]\n{password}"] and password not in str(await stage.events())
    assert len(stage.engines()) == 1 and not (stage.project / "ran").exists()

    stage.kill()
    for relay in running(stage, "adapters.engines.opencode.relay"):
        relay.kill()
    await stage.until(lambda: not stage.processes(), 15, "the server to end")


async def serve(stage, prelude=""):
    output = stage.home / "server.log"
    put(output, "")
    command = f"{prelude}\nOPENCODE_SERVER_PASSWORD=a-long-password exec opencode serve --port 0 >{output} 2>&1"
    server = subprocess.Popen(["sh", "-c", command], cwd=stage.home, env=stage.env, stdin=subprocess.DEVNULL)
    found = await stage.until(lambda: re.search(r"127.0.0.1:(\d+)\s", output.read_text()))
    return server, int(found[1])


async def test_a_server_of_ones_own_needs_the_settings_and_is_caught_up_with(stage, engine):
    server, port = await serve(stage)
    streams, deaf = [], False

    async def forward(reader, writer):
        head = await reader.read(1 << 16)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        far_writer.write(head)

        async def copy(source, target):
            with contextlib.closing(target), contextlib.suppress(ConnectionError):
                while (data := await source.read(1 << 16)) and not (deaf and writer in streams):
                    streams.extend([writer] if b"text/event-stream" in data else [])
                    target.write(data)

        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(forward, "127.0.0.1", 0) as proxy:
        url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        stage.config |= {"approvals": "ask", "opencode": {"url": url, "password": "a-long-password"}}
        await stage.start()
        await reply_to(stage, "Hello", "tapeline opencode-settings")
        await reply_to(stage, "/mode auto", "mode is auto")
        stage.ask(Say("UNGATED"))
        await stage.answer("UNGATED")

        server.kill()
        server.wait()
        server, port = await serve(stage, (await stage.cli("opencode-settings")).out)
        await reply_to(stage, "/mode ask", "mode is ask")
        hold = Hold("MISSED", first="Nearly ")
        script = stage.ask(Shell("> made"), hold)
        stage.api.tap(await stage.card(), "Once")
        await stage.api.wait("Nearly")
        deaf = True
        hold.release()
        await stage.until(lambda: script.finished_at)
        await asyncio.sleep(1)  # the stream is down while the server says that it is idle
        deaf = False
        await stage.answer("Nearly MISSED")
        stage.kill_all()


async def test_plain_http_to_another_machine_is_refused(stage, engine):
    stage.config["opencode"] = {"url": stage.model.url.replace("127.0.0.1", "127.1")}  # not known to be this machine
    await stage.start()
    await reply_to(stage, "Hello", "allow_http")
