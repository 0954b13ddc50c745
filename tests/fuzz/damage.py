"""Real lines of the engines, and the ways in which a new version, a model or a crash may spoil them."""

import json
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from adapters.app.queries import exports
from projections import sessions

SAMPLES = Path(__file__).with_name("samples")
TURN = "00000000-0000-4000-8000-000000000000"
NUMBERS = [0, -1, 1.5, 2**63, 10**30, 10**400, 1e308, float("inf"), float("nan"), True]
TEXTS = ["", " ", "\0", "\ud83d", "a/b:c", "<b>*", "x" * 5000, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00"]
SHAPES = [None, [], {}, [None], [[]], [{}], {"type": "text"}, {"type": "text", "text": 1}]


def quick(examples):
    seeded = {"derandomize": True, "database": None, "phases": [Phase.generate], "deadline": None}
    return settings(max_examples=examples, suppress_health_check=list(HealthCheck), **seeded)


def sample(engine, kind):
    return [json.loads(line) for line in (SAMPLES / f"{engine}.{kind}.jsonl").read_text().splitlines()]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@st.composite
def spoiled(draw, engine, kind):
    """The sample's rows, of which some have odd or missing parts, or are missing, repeated or out of order."""
    rows, chance = sample(engine, kind), draw(st.randoms(use_true_random=True))
    share = draw(st.sampled_from([0.005, 0.02, 0.1]))
    for owner, key in list(places(rows)):
        if owner is not rows and chance.random() < share:
            alike = {int: NUMBERS, float: NUMBERS, str: TEXTS}.get(type(owner[key]), SHAPES)
            owner[key] = chance.choice(chance.choice([alike, alike, NUMBERS, TEXTS, SHAPES]))
            if isinstance(owner, dict) and chance.random() < 0.2:
                del owner[key]
    for _ in range(draw(st.integers(0, 3))):
        row = rows.pop(chance.randrange(len(rows)))
        for _ in range(chance.randrange(3)):
            rows.insert(chance.randrange(len(rows) + 1), row)
    return rows


@st.composite
def spoiled_lines(draw, engine, kind):
    lines = [json.dumps(row).encode() for row in draw(spoiled(engine, kind))]
    noise = st.binary(max_size=20) | st.sampled_from([b'{"a":' * 5000, lines[0][:30], b"null", b"[1]", b'"type"'])
    for place, line in draw(st.lists(st.tuples(st.integers(0, len(lines)), noise), max_size=2)):
        lines.insert(place, line)
    return b"".join(line + b"\n" for line in lines)


def shown(app, session):
    """Whatever got on the log can still be folded and shown."""
    listed = sessions.find(app.views, session)
    return [exports.document(app.journal.store, listed, form, app.render_page) for form in ("md", "html")]
