"""The test rig: the real service and agents, between a simulated Telegram and a scripted model.

    async def test_it(stage, engine):  # `engine` runs it on all four; `chat` is a stage that is already started
        stage.config["approvals"] = "ask"  # also stage.env, .command; paths: .home, .project, .state, .bin
        await stage.start()  # kill(), await stop(signal), await restart() (a crash), kill_all(), power_cut(), log()
        script = stage.ask(Shell("touch a"), Say("DONE"), text="Go", chat=GROUP, thread=7)
        stage.api.tap(await stage.card("Once"), "Once")
        shown = await stage.answer("DONE")  # .text .entities .styled("bold") .labels .uploads .silent .reply_to
        script.starts, script.results, script.requests, script.prompt, script.message
        (await stage.cli("sessions", "--json")).lines, await stage.events("turn.finished")
        await stage.until(lambda: (stage.project / "a").exists())

Steps: Say(text, seconds, thinking), Hold(text, first) with .reached and .release(), Shell(command), Read(path),
    Write(path, text), Edit(path, old, new), Call(name, input), Parallel(*steps), Fail(status, message, headers, times).
stage.model: script(*steps, cue=None) for a prompt of your own, unprompted(*steps), requests, headers.
stage.api, doing: say(text, chat=, thread=, user=, anonymous=), reply(to, text, quote=), edit, forward, album, tap,
    add_bot, push, redeliver; say("Caption", **api.photo(data)), and so document, voice, audio, video_note.
Seeing: shown, previews, messages (the lasting ones), live (the previews there now), deleted,
    transcript(), actions, menu, topics, calls, called(method), refusals,
    confirmed, pending, webhook; await wait(text or predicate, since=), until(condition), callback_answer(tap's id).
Faults, with method= and times=: outage(), flood(seconds), conflict(), reject(description), swallow(), cut(), hang(),
    restart(); heal() ends them. Posts and edits of a preview go by the method name "preview".
    await refuse_connections() and accept_connections(). flood_limits = True.
Under tests/quick, `stage` and `chat` need no agent and no second process: see tests/rig/quick.py.
A stage has only its own engine, unless the test names others: @pytest.mark.needs("pi").
Outside pytest: `async with staged("codex", "ask") as stage`. For a system program: @pytest.mark.needs("chromium").
"""

from tests.rig.agents import ENGINES, missing
from tests.rig.botapi import TOKEN, BotApi
from tests.rig.chats import BOT, GROUP, OWNER, STRANGER, Shown, Upload
from tests.rig.limits import utf16
from tests.rig.model import UNSCRIPTED, Model, Script
from tests.rig.stage import TAPELINE, Result, Stage, staged
from tests.rig.steps import Call, Edit, Fail, Hold, Parallel, Read, Say, Shell, Write

__all__ = [
    "BOT", "ENGINES", "GROUP", "OWNER", "STRANGER", "TAPELINE", "TOKEN", "UNSCRIPTED",
    "BotApi", "Call", "Edit", "Fail", "Hold", "Model", "Parallel", "Read", "Result", "Say", "Script", "Shell", "Shown",
    "Stage", "Upload", "Write", "missing", "staged", "utf16",
]  # fmt: skip
