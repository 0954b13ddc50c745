"""Secrets, files and the policy, as the chat and the log show them."""

import io
import json
import tarfile

import pytest

from domain.session import Session
from domain.turn import TurnFinished
from tests.rig import Hold, Say, Shell, Write

KEY = "own_key_Zk93_hfQ1xLm2"
PASSWORD = 'pa"ss\\w0rd-7'
INHERITED = "inherited-Rt77pqW0vBn4"
CLOUD = "AKIA" + "ZK93HFQ1XLM2ABCD"


@pytest.fixture
async def chat(stage, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", stage.env.setdefault("GITHUB_TOKEN", INHERITED))
    stage.config["claude"] = stage.config.get("claude", {}) | {"env": {"OWN_KEY": KEY, "DB_PASSWORD": PASSWORD}}
    await stage.start()
    return stage


def archive(text):
    with tarfile.open(fileobj=(held := io.BytesIO()), mode="w") as tar:
        (info := tarfile.TarInfo("notes.txt")).size = len(text)
        tar.addfile(info, io.BytesIO(text.encode()))
    return held.getvalue()


def uploads(chat):
    return {upload.name: upload.data for shown in chat.api.shown for upload in shown.uploads}


async def test_no_secret_reaches_the_chat_the_log_or_the_shared_page(chat):
    (chat.project / "settings.py").write_text(f"{json.dumps(PASSWORD)}\ncloud = '{CLOUD}'\n")
    escaped = KEY.replace("_", "\\_")
    chat.ask(Shell("env; cat settings.py"), Say(f"It is {escaped}.\n\n{'Long. ' * 3000} {CLOUD}"))
    await chat.answer("It is [secret].")
    await chat.send("/share")
    assert len(uploads(chat)) == 2 and b"GITHUB_TOKEN=[secret]" in b"".join(uploads(chat).values())
    files = [*uploads(chat).values(), *(each.read_bytes() for each in chat.state.glob("*.db*"))]
    everything = chat.api.transcript().encode() + b"".join(files)
    assert not [each for each in ("hfQ1xLm2", "w0rd-7", INHERITED, CLOUD) if each.encode() in everything]


async def test_an_answer_with_a_secret_is_shown_once(chat):
    text = f"The key is {KEY}, as asked."
    chat.ask(Say(text), hold := Hold(""))
    await hold.reached.wait()
    await chat.settle()  # the text is now in the log, and the engine's last line repeats it
    [started] = await chat.events("turn.started")
    launch = chat.model.launches[chat.app.load(Session, started["session"]).launch]
    launch.report(TurnFinished(turn=started["data"]["turn"], answer=text))
    assert (await chat.answer("as asked")).text.count("The key is [secret]") == 1


async def test_the_person_is_told_that_the_agent_does_not_get_a_key_in_their_message(chat):
    assert "gets [secret] in its place" in await chat.send(f"Deploy with {CLOUD}")
    assert CLOUD not in chat.model.asks[-1].text
    assert "in its place" not in await chat.send("What does [secret] mean?")


async def test_a_file_arrives_byte_for_byte_or_is_refused_with_the_reason(chat):
    assert "own.tar was not accepted" in await chat.send(None, **chat.api.document("own.tar", archive(KEY)))
    await chat.send(None, **chat.api.document("cloud.tar", given := archive(CLOUD * 4000)))
    assert [each.read_bytes() for each in chat.project.glob(".tapeline-uploads/*/*")] == [given]

    for name, text in {"own.tar": KEY, "cloud.tar": CLOUD, "plain.tar": "plain"}.items():
        (chat.project / name).write_bytes(archive(text))
    chat.ask(Say("Here.\nAttach: own.tar\nAttach: cloud.tar\nAttach: plain.tar"))
    await chat.answer("own.tar was not sent: it holds a key")
    await chat.answer("cloud.tar was not sent: it holds a key")
    assert "own.tar cannot be sent: it holds a key" in await chat.send("/read own.tar")
    assert uploads(chat) == {"plain.tar": archive("plain")}


async def test_while_planning_an_always_rule_lets_no_edit_pass(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Write("a.txt", "a"), Say("WROTE"))
    await stage.tap(await stage.card(), "Always")
    await stage.send("/agent plan")
    stage.ask(Write("b.txt", "b"), Say("PLANNED"))
    card = await stage.api.wait(lambda shown: "b.txt" in shown.text and shown.button("Once"))
    assert not card.button("Always") and not (stage.project / "b.txt").exists()


async def test_the_last_server_is_removed_with_its_credential(chat):
    await chat.send("/mcp add notes local API_KEY=Zk93hfQ1xLm2 notes-server")
    assert "notes is removed" in await chat.send("/mcp remove notes")
    assert "Zk93hfQ1xLm2" not in (chat.state / "config.toml").read_text().replace(KEY, "")
    await chat.send("hello")
    launch = chat.app.load(Session, (await chat.events("turn.started"))[-1]["session"]).launch
    assert [each.name for each in chat.model.launches[launch].spec.servers] == ["tapeline"]


async def test_an_engine_is_told_when_the_standing_instructions_are_emptied(chat):
    for text in ("Answer in French.", ""):
        (chat.state / "SKILL.md").write_text(text)
        await chat.send("hello")
    assert "There are none any more" in chat.model.asks[-1].text


TOKEN = "ghp_" + "Zk93hfQ1xLm2" * 3


@pytest.mark.parametrize(
    "line",
    [
        "/shell echo GITHUB_TOKEN={} > .env",
        "/git remote add origin https://{}@example.invalid/a.git",
        "/cron add daily 9:00 Deploy: use {}",
        "/watch add http://127.0.0.1:9/?key={} 30m Shop: price",
    ],
)
async def test_nothing_runs_with_the_mask_in_place_of_a_token(chat, line):
    assert "it would have used [secret] instead" in await chat.send(line.format(TOKEN))
    assert not await chat.events("routine.defined") and not (chat.project / ".env").exists()
    assert "origin" not in await chat.send("/git remote")


async def test_a_line_with_a_token_has_no_always(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell(f"echo {TOKEN} | ./deploy"), Say("DONE"))
    assert not (await stage.card()).button("Always")
