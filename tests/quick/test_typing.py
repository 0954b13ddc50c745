"""Commands and replies as people really type them."""

import shlex
import tomllib

import pytest

from adapters.app.chat.dispatch import TABLE, listed
from domain.typed import is_bare_yes, shell_line
from tests.rig import Hold, Say, Shell, Write


async def holding(chat, text="Please do"):
    chat.ask(hold := Hold("FINISHED"), text=text)
    await hold.reached.wait()
    await chat.settle()
    return hold


async def outcomes(chat):
    return [each["data"]["outcome"] for each in await chat.events("turn.finished")]


async def test_stop_offers_the_chats_other_sessions_by_name(chat):
    await holding(chat, "Mend the site")
    (chat.home / "other").mkdir()
    await chat.send("/add other ~/other")
    assert "Nothing is running in this session" in await chat.send("/stop")
    assert await outcomes(chat) == []
    offer = chat.api.shown[-1]
    assert offer.labels[0].startswith("Stop Mend the site") and offer.labels[0].endswith(" · project")
    await chat.tap(offer, "Stop Mend")
    assert await outcomes(chat) == ["stopped"]


async def test_stop_with_more_words_stops_and_says_where_they_went(chat):
    await holding(chat)
    assert "The text after /stop was not sent" in await chat.send("/stop and use tabs")
    assert await outcomes(chat) == ["stopped"]


async def test_cancel_closes_a_question_first_and_the_turn_only_after_that(chat):
    await holding(chat)
    assert "or /cancel" in await chat.send("/timezone")
    assert "Cancelled /timezone. The turn is still running" in await chat.send("/cancel")
    assert await outcomes(chat) == []
    await chat.send("/timezone")
    await chat.send("/status")
    assert "No command is waiting for input. The turn is still running" in await chat.send("/cancel")
    await chat.clock.advance(301)
    assert await outcomes(chat) == []
    await chat.send("/cancel")
    assert await outcomes(chat) == ["stopped"]


async def test_a_typed_yes_points_to_the_buttons_and_a_reason_reaches_the_model(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    script = stage.ask(Shell("touch a"), Say("DONE"))
    card = await stage.card()
    for more in ({"reply_to": card}, {}):
        assert "(touch a) still waits. Only its buttons can allow it: tap Once" in await stage.send("Yes!", **more)
    assert not await stage.events("approval.decided") and len(await stage.events("turn.queued")) == 1
    assert "first needs your answer to its request" in await stage.send("and then the tests")
    await stage.send("yes, but call it b", reply_to=card)
    assert script.results == ["The person rejected this, and said: yes, but call it b"]


@pytest.mark.parametrize(
    "text",
    [
        "yes",
        " Y ",
        "OK.",
        "yes please",
        "Sure, go ahead!",
        "👍🏽",
        "Да",
        "okay thanks",
        *("yes 🙂", "Yes…", "yess", "alright", "sure thing", "yeah do that", "okay, that’s fine", "approve it"),
        *("yes you can", "Yes go ahead and run it", "looks good to me"),
    ],
)
def test_these_only_agree(text):
    assert is_bare_yes(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "no",
        "yesterday's file",
        "ok but not in prod",
        "go away",
        "kill it",
        "that",
        "ok 👎",
        "is it ok?",
        "don’t do it",
    ],
)
def test_these_say_something_else(text):
    assert not is_bare_yes(text)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("commit -am “wip fix”", ["commit", "-am", "wip fix"]),
        ("commit —message=„don’t — ever“", ["commit", "--message=don’t — ever"]),
        ("echo ‘it’s $HOME’ «a b»", ["echo", "it’s $HOME", "a b"]),
        ("""echo "“kept” —as" '‘is’'""", ["echo", "“kept” —as", "‘is’"]),
        ("""echo “a "b" c” it’s""", ["echo", 'a "b" c', "it’s"]),
        ("checkout — README.md", ["checkout", "--", "README.md"]),
        (
            'commit -m ”wip fix” -m “a b" -m “c” -m "d e”',
            ["commit", "-m", "wip fix", "-m", "a b", "-m", "c", "-m", "d e"],
        ),
        ("ls –la –ltrh –1 –all –color=never a–b", ["ls", "-la", "-ltrh", "-1", "--all", "--color=never", "a–b"]),
    ],
)
def test_a_phones_quotes_and_dashes_are_the_shells(typed, words):
    assert shlex.split(shell_line(typed)) == words


async def test_git_takes_a_phones_quotes(chat):
    (chat.project / "README.md").write_text("Changed.\n")
    await chat.send("/git commit -am “wip fix”")
    assert (await chat.send("/git log -1 —format=%s")).endswith("wip fix")


async def test_an_engines_own_command_just_runs_and_clear_is_new(chat):
    for typed, sent in (("/review", "/review"), ("/Code_Review the parser", "/code-review the parser")):
        await chat.send(typed)
        assert (chat.model.asks[-1].text, chat.model.asks[-1].command) == (sent, True)
    assert "New session" in await chat.send("/clear")


async def test_nothing_destructive_is_suggested(chat):
    for slip in ("/rever", "/clon", "/delet", "/undoo", "/restar", "/remov"):
        assert (await chat.send(slip)).endswith("/help lists them all."), slip
    assert "Did you mean /status?" in await chat.send("/stauts")


async def test_no_command_ignores_its_words(chat):
    chat.ask(Write("a.txt", "one"), Say("WRITTEN"))
    await chat.answer("WRITTEN")
    for each in listed():
        if not each.usage and not each.urgent:
            assert "Nothing was done" in await chat.send(f"/{each.name} add 2"), each.name
    assert not TABLE["undo"].usage and (chat.project / "a.txt").exists()
    assert "There is no option" in await chat.send("/tasks tomorrow")
    assert (await chat.send("/help /diff")).startswith("/diff [full]")


async def test_a_command_that_replies_concerns_that_messages_session(chat):
    own = chat.ask(Write("own.txt", "mine"), Say("OWN ANSWER"))
    await chat.answer("OWN ANSWER")
    script = chat.model.script(Write("task.txt", "theirs"), Say("TASK ANSWER"))
    await chat.send(f"/task add {script.cue}")
    await chat.send("/task start 1")
    answer = await chat.answer("TASK ANSWER")
    said = await chat.send("/diff", reply_to=answer)
    assert "task.txt" in said and "own.txt" not in said
    await chat.send("/undo", reply_to=answer)
    assert [path.name for path in chat.project.glob("*.txt")] == ["own.txt"]
    await chat.send("/rename", reply_to=answer)
    await chat.send("The task")
    assert own.cue in await chat.send("/current")
    assert "“The task”" in await chat.send("/current", reply_to=answer)
    await chat.send("/new")
    assert "own.txt" in await chat.send("/diff", reply_to=own.message)


async def test_a_task_is_closed_by_its_number_and_a_title_may_start_with_a_verb(chat):
    for title in ("finish the report", "Water the plants"):
        await chat.send(f"/task {title}")
    assert "There is no open task 3" in await chat.send("/task finish 3")
    assert "“Water the plants” is finished" in await chat.send("/task Finish #2")
    assert await chat.send("/tasks") == "1. finish the report · not started"


@pytest.mark.parametrize("line", ["/research this library", "/research", "/ralph fix this", "/new_thread look"])
async def test_a_command_that_makes_a_prompt_keeps_the_text_that_it_replies_to(chat, line):
    quoted = chat.api.say("Have you seen okapi-orm?")
    await chat.settle()
    await chat.send(line, reply_to=quoted)
    assert "[In reply to:]\n> Have you seen okapi-orm?" in chat.model.asks[1].text


def test_a_here_documents_text_stays_as_typed():
    text = "\nIt’s “fine” —really — ok\nEOF\n"
    assert shell_line(f"cat <<‘EOF’ > “a b”{text}ls –l") == f"cat <<'EOF' > \"a b\"{text}ls -l"


async def test_a_search_may_be_in_quotes(chat):
    (chat.project / "notes.txt").write_text("Our big plan\n")
    assert "notes.txt:1" in await chat.send("/search “big plan”")


async def test_a_servers_values_keep_their_punctuation(chat):
    await chat.send("/mcp add notes local PASS=it’s—ok NOTE=“a — b” notes-server —root=“my notes”")
    saved = tomllib.loads((chat.state / "config.toml").read_text())["mcp"]["notes"]
    assert saved == {"env": {"PASS": "it’s—ok", "NOTE": "a — b"}, "command": ["notes-server", "--root=my notes"]}


@pytest.mark.parametrize(
    ("numbers", "left"), [("1,2", "c"), ("1 and 3", "b"), ("one", "bc"), ("2-3", "a"), ("1 4", "abc")]
)
async def test_several_tasks_are_closed_at_once_or_none(chat, numbers, left):
    for title in "abc":
        await chat.send(f"/task {title}")
    await chat.send(f"/task finish {numbers}")
    assert [line.split()[1] for line in (await chat.send("/tasks")).splitlines()] == list(left)


async def test_a_pickers_button_changes_the_session_that_it_showed(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Say("OLDER"))
    older = await stage.answer("OLDER")
    await stage.send("/new")
    await stage.send("/mode", reply_to=older)
    await stage.tap(stage.api.shown[-1], "auto")
    assert "mode is ask" in await stage.send("/mode")
    assert "mode is auto" in await stage.send("/mode", reply_to=older)
    assert "Delete “Please do" in await stage.send("/delete", reply_to=older)


async def test_a_yes_beside_a_tasks_card_gets_a_hint(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    await stage.send(f"/task add {stage.model.script(Shell('touch a')).cue}")
    await stage.send("/task start 1")
    assert "(touch a) still waits" in await stage.send("yes")


async def test_research_gets_the_file_that_it_captions_or_replies_to(chat):
    file = chat.api.document("notes.txt", b"about the okapi", "text/plain")
    await chat.send("/research this", **file)
    sent = chat.api.say(**file)
    await chat.settle()
    await chat.send("/research this", reply_to=sent)
    researched = [ask.text for ask in chat.model.asks if ask.text.startswith("Research this topic")]
    assert ["about the okapi" in text for text in researched] == [True, True]


async def test_while_planning_no_answer_covers_the_turn_and_a_handoff_says_that_it_ends(chat):
    await chat.send("/agent plan")
    chat.ask(Shell("touch a"))
    card = await chat.card()
    assert card.labels == ["Once", "Reject"]
    await chat.tap(card, "Reject")
    assert "Planning has ended" in await chat.send("/handoff codex")


@pytest.mark.parametrize("line", ["/task add this", "/new_thread Read this"])
async def test_a_command_that_cannot_take_the_file_that_it_replies_to_says_so(chat, line):
    sent = chat.api.say(**chat.api.document("notes.txt", b"about the okapi", "text/plain"))
    await chat.settle()
    assert "cannot pass a file on" in await chat.send(line, reply_to=sent)
