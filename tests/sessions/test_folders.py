"""Named folders, worktrees, and the commands that need no model."""

import pytest

from tests.rig import GROUP, TOKEN, Say, Shell
from tests.sessions.test_context import command, knows, turn


@pytest.mark.needs("ctags")
async def test_looking_around_needs_no_model_and_stays_in_the_folder(chat):
    (chat.project / "src").mkdir()
    (chat.project / "src/My App.py").write_text("def greet_all():\n    return '<b>hi</b>'\n")
    (chat.project / "long.txt").write_text("line\n" * 5000)
    (chat.project / ".gitignore").write_text("hidden.py\n")
    (chat.project / "hidden.py").write_text("def greet_none(): ...\n")
    (chat.project / "out").symlink_to(chat.home)
    assert (await command(chat, "/ls", "README.md")).text.startswith(".git/\nsrc/\n")
    assert "return '<b>hi</b>'" in (await command(chat, "/read src/My App.py", "greet_all")).styled("pre")[0]
    assert (await command(chat, "/read long.txt", "line\nline")).uploads[0].name == "long.txt"
    assert (await command(chat, "/find *.PY", "App")).text == "src/My App.py"
    assert (await command(chat, r"/search def\s+greet_\w+", "greet")).text == "src/My App.py:1:def greet_all():"
    assert (await command(chat, "/symbols GREET", "greet")).text == "greet_all  function  src/My App.py:1"
    await command(chat, "/search (", "missing closing parenthesis")
    await command(chat, "/git", "?? long.txt")
    await command(chat, "/git log \u2014oneline", "Start")
    for outside in ("../.gitconfig", "out/.gitconfig", "~/.tapeline/config.toml", "/etc/passwd"):
        await command(chat, f"/read {outside}", "lies outside")
    assert not chat.model.requests


async def test_shell_is_on_the_log_has_a_deadline_and_can_be_stopped(stage):
    stage.config["shell_minutes"] = 0.06
    await stage.start()
    await command(stage, f"/shell grep token {stage.state}/config.toml; exit 3", 'token = "[secret]"\n[exit status 3]')
    assert (await command(stage, "/shell seq 5000", "4999")).uploads
    await command(stage, "/shell yes", "Stopped after 10 MB")
    await command(stage, "/shell echo begun; sleep 987", "begun\n⌛ Ended after")
    stage.api.say("/shell setsid sleep 987")
    stage.api.tap(await stage.card("Stop"), "Stop")
    await stage.answer("⏹ Stopped")
    stage.api.say("/shell mktemp ran.XXXX; sleep 987")
    await stage.until(lambda: list(stage.project.glob("ran.*")))
    await stage.restart()
    await stage.answer("is not run again")
    assert len(list(stage.project.glob("ran.*"))) == 1
    assert "sleep 987" not in stage.command_lines()
    events = await stage.events()
    assert "seq 5000" in str(events) and TOKEN not in str(events)


async def test_folders_are_cloned_created_added_picked_and_removed(stage):
    stage.config["workspace"] = str(workspace := stage.home / "work")
    await stage.start()
    await command(stage, f"/clone copy {stage.project}", f"in {workspace / 'copy'}.")
    await turn(stage, "one", Shell("touch here"))
    assert (workspace / "copy/here").exists() and (workspace / "copy/README.md").exists()
    await command(stage, "/create notes \u2014no-git For my notes", "notes is ready")
    await command(stage, "/create app", "app is ready")
    assert not (workspace / "notes/.git").exists() and (workspace / "app/.git").exists()
    await command(stage, "/add main ~/project", f"in {stage.project}")
    for typed, expected in [
        ("/create COPY", "is taken"),
        ("/create ../x", "cannot be a name"),
        ("/add x ~/nowhere", "is not a folder"),
        (f"/clone x {stage.home}/nowhere", "does not exist"),
        ("/clone x https://pat:hunter2pass@127.0.0.1/a.git", "held a credential"),
        ("/project cpy", "Did you mean copy?"),
    ]:
        await command(stage, typed, expected)
    assert sorted(path.name for path in workspace.iterdir()) == ["app", "copy", "notes"]
    assert "hunter2pass" not in str(await stage.events())
    listed = (await command(stage, "/projects", "For my notes")).text
    assert f"copy: {workspace / 'copy'}\n{stage.project}" in listed
    stage.api.tap(await command(stage, "/project", "Which folder?"), "notes")
    script = stage.model.script(Shell("touch there"), Say("THREADED"))
    await command(stage, f"/new_thread {script.cue}", "THREADED")
    await command(stage, "/remove notes", "The files stay")
    assert (workspace / "notes/there").exists()


async def test_in_a_forum_each_folder_has_a_topic_and_they_work_at_once(chat):
    for name in ("a", "b"):
        chat.api.say(f"/create {name}", chat=GROUP)
    await chat.until(lambda: chat.api.transcript().count("New session") == 2)
    topics = {name: thread for thread, name in chat.api.topics.items()}
    for mine, other in ("ab", "ba"):
        meet = f"touch ready; while [ ! -e ../{other}/ready ]; do sleep 0.05; done"
        chat.ask(Shell(meet), Say(f"MET in {mine}"), chat=GROUP, thread=topics[mine])
    for name in "ab":
        assert (await chat.answer(f"MET in {name}")).thread == topics[name]
    chat.api.say(f"/new_thread {chat.model.script(Say('THREADED')).cue}", chat=GROUP, thread=topics["a"])
    assert (await chat.answer("THREADED")).thread not in (None, *topics.values())
    chat.api.reject("Bad Request: not enough rights to create a topic", "createForumTopic")
    chat.api.say("/create c", chat=GROUP)
    await chat.answer("Make the bot an admin")


async def test_projects_on_the_command_line(stage):
    await stage.cli("new")
    assert "--yes" in (await stage.cli("projects", "import")).out
    assert (await stage.cli("projects", "list", "--json")).lines == []
    await stage.cli("projects", "import", "--yes")
    await stage.cli("projects", "add", "../tmp", "--id", "Scratch", "--label", "Odds and ends")
    listed = (await stage.cli("projects", "list", "--json")).lines
    assert [(each["name"], each["description"]) for each in listed] == [("project", ""), ("Scratch", "Odds and ends")]
    assert (await stage.cli("projects", "remove", "scratch")).code == 0
    assert len((await stage.cli("projects", "list", "--json")).lines) == 1


async def test_a_worktree_keeps_the_conversation_and_any_unsaved_work(chat):
    await turn(chat, "one")
    await command(chat, "/worktree --remove", "does not work in a worktree")
    await command(chat, "/worktree a..b", "cannot be a branch")
    await command(chat, "/worktree feature/x", "now works on feature/x")
    tree = chat.home / "tapeline-workspace/worktrees/project-feature-x"
    knows(await turn(chat, "two", Shell("echo .env > .gitignore; touch .env; git add .; git commit -m Work")), "one")
    assert (tree / ".env").exists() and not (chat.project / ".env").exists()
    await command(chat, "/worktree --remove", "!! .env")
    (tree / ".env").unlink()
    await command(chat, "/fork", "now in a fork")
    await command(chat, "/worktree --remove", "The worktree is removed")
    assert [each["folder"] for each in (await chat.cli("sessions", "--json")).lines] == [str(chat.project)] * 2
    assert not tree.exists() and "Work" in (await chat.run("git", "log", "feature/x")).out
