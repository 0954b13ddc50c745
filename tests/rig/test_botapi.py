"""The simulator against aiogram, with no Tapeline between them."""

import asyncio

import pytest
from aiohttp import web

from tests.rig import GROUP, OWNER, TOKEN, BotApi


@pytest.fixture
async def api():
    async with BotApi() as api:
        yield api


@pytest.fixture
async def bot(api):
    # Imported here because it takes seconds, which collecting other tests should not pay.
    from aiogram import Bot
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.telegram import TelegramAPIServer

    async with Bot(TOKEN, AiohttpSession(api=TelegramAPIServer.from_base(api.url))) as bot:
        yield bot


async def test_what_a_person_does_arrives_as_valid_updates(api, bot):
    keyboard = {"inline_keyboard": [[{"text": "✓ Once", "callback_data": "1"}]]}
    await bot.send_message(GROUP, "🙂 123", message_thread_id=7, reply_markup=keyboard)
    (card,) = api.shown
    api.edit(api.reply(card, "/stop now", quote="123"), "never mind")
    query = api.tap(card, "Once")
    api.album([api.photo(b"first"), api.document("a.txt", b"second")], "Both")
    api.forward("News")
    api.say(chat=GROUP, anonymous=True, **api.voice(b"sound"))

    reply, edit, tap, photo, document, forward, voice = await bot.get_updates()
    assert (reply.message.message_thread_id, reply.message.quote.position) == (7, 3)
    assert (edit.edited_message.text, edit.edited_message.entities) == ("never mind", None)
    assert tap.callback_query.data == "1"
    assert (photo.message.caption, photo.message.media_group_id) == ("Both", document.message.media_group_id)
    assert (await bot.download(photo.message.photo[-1])).read() == b"first"
    assert (forward.message.forward_origin.sender_user.first_name, voice.message.sender_chat.id) == ("Pat", GROUP)
    await bot.answer_callback_query(query, "Allowed")
    assert await api.callback_answer(query) == "Allowed"


async def test_an_update_comes_until_confirmed_and_again_when_redelivered(api, bot):
    poll = asyncio.create_task(bot.get_updates(timeout=30))
    await api.until(lambda: api.polls)
    api.say("Hello")
    [update] = await poll
    offset = update.update_id + 1
    assert await bot.get_updates() == [update]
    assert (await bot.get_updates(offset), api.confirmed) == ([], offset)
    api.redeliver()
    assert await bot.get_updates(offset) == [update]
    assert await bot.get_updates(offset) == []


async def test_uploads_keep_their_names_and_bytes(api, bot):
    from aiogram.types import BufferedInputFile, InputMediaPhoto

    await bot.send_document(OWNER, BufferedInputFile(b"\0text", "é b.txt"), caption="1", disable_notification=True)
    await bot.send_media_group(OWNER, [InputMediaPhoto(media=BufferedInputFile(b"png", name)) for name in "ab"])
    assert [shown.uploads for shown in api.shown] == [[("é b.txt", b"\0text")], [("a", b"png")], [("b", b"png")]]
    assert (api.shown[0].text, api.shown[0].silent) == ("1", True)


async def test_calls_past_a_limit_are_refused(api, bot):
    sent = await bot.send_message(OWNER, "Same")
    bold, link = {"type": "bold", "offset": 0, "length": 1}, {"type": "text_link", "url": "src/app.py"}
    keyboard = {"inline_keyboard": [[{"text": "Go", "callback_data": "é" * 33}]]}
    for complaint, call in {
        "message is too long": bot.send_message(OWNER, "🙂" * 2049),
        "ENTITIES_TOO_LONG": bot.send_message(OWNER, "a", entities=[bold] * 101),
        "middle of a UTF-16": bot.send_message(OWNER, "🙂", entities=[bold]),
        "Wrong HTTP URL": bot.send_message(OWNER, "a", entities=[bold | link]),
        "BUTTON_DATA_INVALID": bot.send_message(OWNER, "a", reply_markup=keyboard),
        "thread not found": bot.send_message(GROUP, "a", message_thread_id=1),
        "not modified": bot.edit_message_text("Same", chat_id=OWNER, message_id=sent.message_id),
        "file is too big": bot.get_file(api.file(bytes(21 << 20))["file_id"]),
    }.items():
        with pytest.raises(Exception, match=complaint):
            await call
    api.flood_limits = True
    for _ in range(5):
        await bot.send_message(GROUP, "a")
    with pytest.raises(Exception, match="retry after 3"):
        await bot.send_message(GROUP, "a")


async def test_faults_last_as_long_as_asked(api, bot):
    poll = asyncio.create_task(bot.get_updates(timeout=30))
    await api.until(lambda: api.polls)
    api.conflict()
    with pytest.raises(Exception, match="Conflict"):
        await poll
    api.outage("sendMessage", times=1), api.flood(149), api.hang("sendMessage"), api.swallow(), api.cut()
    for complaint in ("Bad Gateway", "retry after 149", "timeout", "timeout", "ServerDisconnected"):
        with pytest.raises(Exception, match=complaint):
            await bot.send_message(OWNER, complaint, request_timeout=1)
    await api.refuse_connections()
    with pytest.raises(Exception, match="Cannot connect"):
        await bot.send_message(OWNER, "refused")
    await api.accept_connections()
    await bot.send_message(OWNER, "through")
    assert api.transcript().split() == ["timeout", "ServerDisconnected", "through"]
    with pytest.raises(AssertionError, match="through"):
        await api.wait("never sent", seconds=0)


async def test_a_webhook_gets_each_update_until_it_accepts(api, bot):
    from aiohttp.test_utils import RawTestServer

    received = []

    async def receive(request):
        received.append((request.headers["X-Telegram-Bot-Api-Secret-Token"], (await request.json())["message"]["text"]))
        return web.Response(status=200 if len(received) > 1 else 500)

    async with RawTestServer(receive) as server:
        api.say("Hello")
        await bot.set_webhook(str(server.make_url("/hook")), secret_token="123")
        await api.until(lambda: not api.pending)
    assert received == [("123", "Hello")] * 2
    with pytest.raises(Exception, match="webhook is active"):
        await bot.get_updates()
