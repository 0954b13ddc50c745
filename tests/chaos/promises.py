"""What must hold once the faults have ended and the work is done. Each check yields its complaints."""

import json
import re
from collections import Counter

from adapters.telegram.calls import REPEAT, calls_of
from tests.chaos.person import TOOL
from tests.rig.views import dump

FAILURES = ("⚠️", "⏹", "⌛")
NO_ROOM = re.compile("No space left|disk I/O error|cannot be written|disk is full")


def texts_of(queued):
    return [call.parameters["text"] for call in calls_of("", queued.message, None) if "text" in call.parameters]


def chat_of(queued):
    chat, _, thread = queued.chat.partition(":")
    return int(chat), int(thread) if thread else None


def left_previews(stage, ledger):
    """Those that are still in a chat, though Telegram's confirmation gave their ids."""
    known = {each.message_id for each in ledger.of_type["delivery.sent"]}
    return [each for each in stage.api.live.values() if each.message_id in known]


def messages_are_answered(stage, person, ledger):
    seen = {(each.chat, each.thread, each.text.removeprefix(REPEAT)) for each in stage.api.shown}
    received = {json.loads(each.raw)["update_id"]: each for each in ledger.of_type["update.received"]}
    steered = {each.session for each in ledger.of_type["turn.steered"]}

    def told(event):
        """The text that followed from the event, and reached the chat or was given up in so many words."""
        return "".join(
            text
            for queued in ledger.said_after(event)
            for text in texts_of(queued)
            if (*chat_of(queued), text) in seen or ledger.endings[queued.stream].TYPE == "delivery.failed"
        )

    for update in stage.api.updates:
        if not (stored := received.get(update["update_id"])):
            yield f"An update was confirmed and not stored: {update}"
        elif message := update.get("message"):
            turn, marker = ledger.endings[stored.stream].turn, person.markers.get(message["message_id"])
            if marker and not turn and not told(stored):
                yield f"{message['text']!r} became no turn"
            elif not marker and not told(stored) and not message["text"].startswith(("/stop", "/undo")):
                yield f"{message['text']!r} ({stored.ref}) got no reply"
            elif turn and (end := ledger.endings[f"turn:{turn}"]).TYPE == "turn.finished":
                # A steered prompt takes over the turn that it joins.
                wanted = FAILURES if end.outcome != "completed" else "ANSWER" if end.session in steered else marker
                if not any(each in told(end) for each in ([wanted] if isinstance(wanted, str) else wanted)):
                    yield f"{end.ref} was {end.outcome} for {marker}, and the chat has {told(end)[-200:]!r}"
    yield from (f"A preview is left: {each.text!r}" for each in left_previews(stage, ledger))
    for failed in ledger.of_type["delivery.failed"]:
        if "confirmed none" not in failed.reason:
            yield f"{failed.stream} was given up: {failed.reason}"
    for queued in ledger.of_type["delivery.queued"]:
        if ledger.endings[queued.stream].TYPE == "delivery.sent" and not queued.preview:
            lost = [text for text in texts_of(queued) if (*chat_of(queued), text) not in seen]
            yield from (f"{queued.stream} counts as sent, and the chat lacks {text[-200:]!r}" for text in lost)


def tools_ran_once_and_with_leave(stage, person, ledger):
    runs = Counter(path.stem for path in (stage.project / "ran").iterdir())
    asked = Counter()  # a prompt asks once, and once more with each Continue. A job asks with each run.
    for queued in ledger.of_type["turn.queued"]:
        asked.update(name for cue, names in person.tools.items() if cue in queued.prompt.text for name in names)
    requests = {each.approval: each for each in ledger.of_type["approval.requested"]}
    decided = [requests[each.approval] for each in ledger.of_type["approval.decided"] if each.allowed]
    recorded = Counter(found[1] for each in decided if (found := TOOL.search(each.action.command)))
    for name, count in runs.items():
        if count > min(asked[name], person.allowed[name], recorded[name]):
            yield (
                f"{name} ran {count} times. It was asked for {asked[name]} times, "
                f"allowed {person.allowed[name]} times, and the log has leave for {recorded[name]}."
            )
    dues = Counter((each.stream, each.due) for each in ledger.of_type["run.started"] if each.due)
    yield from (f"{stream} ran twice for {due}" for (stream, due), count in dues.items() if count > 1)


def repeats_are_marked(stage, person, ledger):
    lasting = [each for each in stage.api.shown if not each.preview]
    sent = [each for each in lasting if each.method == "sendMessage" and not each.text.startswith(REPEAT)]
    meant = Counter((*chat_of(each), text) for each in ledger.of_type["delivery.queued"] for text in texts_of(each))
    for repeat in Counter((each.chat, each.thread, each.text) for each in sent) - meant:
        yield f"An unmarked repeat: {repeat!r:.300}"
    for kind, key in (("update.handled", "stream"), ("turn.finished", "turn")):
        counts = Counter(getattr(each, key) for each in ledger.of_type[kind])
        yield from (f"{kind} happened twice to {name}" for name, count in counts.items() if count > 1)


def nothing_broke(stage, person, ledger):
    for entry in re.split(r"\n(?=\d{4}-\d\d-\d\d )", stage.log()):
        if "Traceback" in entry and not NO_ROOM.search(entry):
            yield entry.partition(" ")[2].partition(" ")[2]


async def the_log_is_whole(stage):
    """With the service down."""
    await stage.cli("sessions")
    live = dump(stage.state / "views.db")
    results = [await stage.cli(command) for command in ("verify", "rebuild")]
    rebuilt = dump(stage.state / "views.db")
    differing = [f"The rebuilt view {name} differs" for name in live if live[name] != rebuilt[name]]
    return [result.err + result.out for result in results if result.code] + differing


CHECKS = (messages_are_answered, tools_ran_once_and_with_leave, repeats_are_marked, nothing_broke)
