"""Webhooks, proxies and a Bot API server of one's own."""

import asyncio
import contextlib
import socket

import aiohttp
import pytest

from tests.rig import OWNER, Say
from tests.rig.chats import envelope, user_json


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("secret", [None, "my-own-secret"])
async def test_a_webhook_checks_its_secret_and_switching_modes_drops_nothing(stage, secret):
    port, polling = free_port(), dict(stage.config["telegram"])
    hooked = {"webhook_url": f"http://127.0.0.1:{port}/hook", "webhook_port": port}
    stage.config["telegram"] |= hooked | ({"webhook_secret": secret} if secret else {})
    stage.ask(Say("BEFORE"))
    await stage.start()
    await stage.answer("BEFORE")
    given = stage.api.webhook["secret_token"]
    assert given == secret if secret else len(given) >= 32
    forged = {"update_id": 1, "message": envelope(1, OWNER, None, user_json(OWNER)) | {"text": "/ping"}}
    async with aiohttp.ClientSession() as http:
        for headers in ({}, {"X-Telegram-Bot-Api-Secret-Token": "wrong"}):
            async with http.post(hooked["webhook_url"], json=forged, headers=headers) as response:
                assert response.status == 403
    stage.kill()
    stage.ask(Say("WHILE DOWN"))
    await stage.start()
    await stage.answer("WHILE DOWN")
    await stage.stop()
    stage.ask(Say("POLLED"))
    stage.config["telegram"] = polling
    await stage.start()
    await stage.answer("POLLED")
    assert "Pong" not in stage.api.transcript() and len(await stage.events("turn.finished")) == 3


async def http_greeting(reader, writer):
    assert b"cGF0OnByb3h5LXBhc3N3b3Jk" in await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")


async def socks_greeting(reader, writer):
    async def counted():
        return await reader.readexactly((await reader.readexactly(1))[0])

    await reader.readexactly(1), await counted()
    writer.write(b"\5\2")
    assert (await reader.readexactly(1), await counted(), await counted()) == (b"\1", b"pat", b"proxy-password")
    writer.write(b"\1\0")
    assert (await reader.readexactly(4))[3] == 3
    await counted(), await reader.readexactly(2)
    writer.write(b"\5\0\0\1" + bytes(6))


@pytest.mark.parametrize(
    ("scheme", "greeting", "variable"),
    [("http", http_greeting, None), ("SOCKS5H", socks_greeting, None), ("http", http_greeting, "http_proxy")],
)
async def test_calls_and_files_go_through_the_proxy(stage, scheme, greeting, variable):
    api_port = int(stage.api.url.rpartition(":")[2])

    async def pour(reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def relay(reader, writer):
        await greeting(reader, writer)
        from_api, to_api = await asyncio.open_connection("127.0.0.1", api_port)
        await asyncio.gather(pour(reader, to_api), pour(from_api, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        address = f"{scheme}://pat:proxy-password@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        # Nothing listens on that port, so only the proxy leads to the simulator.
        stage.config["telegram"] |= {"proxy": address, "api_url": f"http://localhost:{free_port()}"}
        if variable:  # which does not hold for `localhost`
            stage.env |= {variable: stage.config["telegram"].pop("proxy"), "no_proxy": "127.0.0.1"}
            stage.config["telegram"]["api_url"] = f"http://127.0.0.2:{free_port()}"
        await stage.start()
        script = stage.ask(Say("THROUGH"), **stage.api.document("a.txt", b"the content"))
        await stage.answer("THROUGH")
        assert "the content" in script.prompt
        stage.kill_all()


async def test_a_server_in_local_mode_hands_over_large_files_by_path(chat, monkeypatch):
    (path := chat.home / "large.bin").write_bytes(bytes(30 << 20))
    monkeypatch.setattr(chat.api, "_getFile", lambda parameters: {"file_id": "x", "file_path": str(path)})
    chat.ask(Say("GOT IT"), **chat.api.document("large.bin", b""))
    await chat.answer("GOT IT")
    assert next(chat.project.glob(".tapeline-uploads/*/large.bin")).stat().st_size == 30 << 20
