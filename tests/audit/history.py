"""Made-up history with the mix of events that real turns have, for tests and the benchmark."""

import json
import random
import time
from itertools import accumulate

from adapters.app.system.masking import Secrets
from domain.action import Action
from domain.approval import ApprovalDecided, ApprovalRequested
from domain.delivery import DeliveryAttempted, DeliveryCompleted, DeliveryQueued
from domain.engine import ReasoningWritten, TextWritten, ToolCalled, ToolFinished, UsageReported
from domain.message import markdown, message
from domain.session import SessionOpened, SessionTitled
from domain.turn import Prompt, TurnFinished, TurnQueued, TurnStarted
from domain.update import UpdateHandled, UpdateReceived

PERSON = "telegram:1001"


class History:
    def __init__(self, log, at=None):
        self.log, self.events, self.versions, self.count = log, [], {}, 0
        self.at, self.random, self.session = at or time.time() - 3600, random.Random(4), None
        letters = "etaoinshrdlucmfwypvbg"
        made = ["".join(self.random.choices(letters, k=self.random.randint(2, 9))) for _ in range(30_000)]
        weights = list(accumulate(1 / rank for rank in range(1, len(made) + 2)))
        self.prose = self.random.choices(["the", *made], cum_weights=weights, k=300_000)

    def words(self, count):
        start = self.random.randrange(len(self.prose) - count)
        return " ".join(self.prose[start : start + count])

    def add(self, event, stream=None, actor="engine:claude", cause=None):
        stream = stream or f"session:{self.session}"
        version = self.versions[stream] = self.versions.get(stream, 0) + 1
        self.at, self.count = self.at + 0.7, self.count + 1
        session = None if isinstance(event, UpdateReceived) else self.session
        stamp = {"at": self.at, "actor": actor, "cause": cause, "session": session, "stream": stream}
        self.events.append(event.replace(version=version, **stamp))
        return f"{stream}@{version}"

    def store(self):
        self.log.append(self.events, Secrets())
        self.events = []

    def open(self, key, title, folder="/srv/shop", engine="claude", chat="1001", parent=None):
        self.session = key
        self.add(SessionOpened(engine=engine, folder=folder, chat=chat, parent=parent), actor=PERSON)
        self.add(SessionTitled(title=title), actor=PERSON)

    def turn(self, prompt, calls, answer, thinking="", cost=0.04):
        """Each call is an action, a decision and an output."""
        turn = f"{self.count:036}"
        update, delivery = f"update:1:{self.count}", f"delivery:{self.count:020}"
        raw = json.dumps({"message": {"message_id": self.count, "chat": {"id": 1001}, "text": prompt}})
        received = self.add(UpdateReceived(chat="1001", raw=raw), update, PERSON)
        queued = self.add(TurnQueued(turn=turn, prompt=Prompt(text=prompt), chat="1001"), None, PERSON, received)
        self.add(UpdateHandled(chat="1001", message_id=self.count, turn=turn), update, PERSON, received)
        started = self.add(TurnStarted(turn=turn), None, "tapeline", queued)
        self.add(ReasoningWritten(turn=turn, text=thinking), cause=started)
        for action, decision, output in calls:
            call = {"turn": turn, "call": f"toolu_{self.count:024}"}
            cause = self.add(ToolCalled(**call, action=action, input=action.subject + action.diff), cause=started)
            if decision:
                asked = call | {"approval": f"launch/{self.count}"}
                cause = self.add(ApprovalRequested(**asked, action=action), cause=cause)
                actor = "policy" if decision == "rule" else PERSON
                cause = self.add(ApprovalDecided(**asked, decision=decision), None, actor, cause)
            self.add(ToolFinished(**call, output=output, failed=decision == "rejected"), cause=cause)
        self.add(TextWritten(turn=turn, text=answer), cause=started)
        used = UsageReported(turn=turn, model="opus", input_tokens=2100, cached_tokens=31_000, output_tokens=640)
        self.add(used.replace(cost=cost), cause=started)
        finished = self.add(TurnFinished(turn=turn, answer=answer), cause=started)
        said = DeliveryQueued(chat="1001", message=message(markdown(answer)))
        for event in (said, DeliveryAttempted(), DeliveryCompleted(message_id=self.count)):
            self.add(event, delivery, "tapeline", finished)

    def usual_turn(self, calls=4):
        def call(number):
            path = f"src/module_{self.random.randrange(3)}.py"
            if number % 4 == 0:
                return Action(kind="read", tool="Read", paths=(path,)), None, self.words(200)
            if number % 4 == 1:
                diff = f"-{self.words(12)}\n+{self.words(20)}"
                return Action(kind="edit", tool="Edit", paths=(path,), diff=diff), "once", "Updated."
            return Action(kind="shell", tool="Bash", command=f"pytest {self.words(4)}"), "rule", self.words(60)

        self.turn(self.words(25), [call(number) for number in range(calls)], self.words(70), self.words(50))
