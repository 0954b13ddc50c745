"""What the log says has happened and is still owed. It reads the events alone, so that no view vouches for itself."""

from collections import defaultdict

from adapters.app.ports.store import END

OPENS = {"update.received", "turn.queued", "turn.volunteered", "delivery.queued", "run.started"}
CLOSES = {
    *("update.handled", "run.finished"),
    *("turn.finished", "turn.dropped", "turn.joined"),
    *("delivery.sent", "delivery.failed", "delivery.cancelled"),
}


def subject(event):
    return f"turn:{event.turn}" if event.TYPE.startswith("turn.") else event.stream


class Ledger:
    def __init__(self, log):
        self._log = log
        self.position = 0
        self.of_type, self.caused_by = defaultdict(list), defaultdict(list)
        self.pending, self.endings = {}, {}  # by subject

    def catch_up(self):
        for event in list(self._log.read(self.position, END)):
            self.position = event.position
            self.of_type[event.TYPE].append(event)
            self.caused_by[event.cause].append(event)
            if event.TYPE in OPENS:
                self.pending[subject(event)] = event
            elif event.TYPE in CLOSES:
                self.pending.pop(subject(event), None)
                self.endings[subject(event)] = event
        return self

    def said_after(self, event):
        return [each for each in self.caused_by[event.ref] if each.TYPE == "delivery.queued"]
