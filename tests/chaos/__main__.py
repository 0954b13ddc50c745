"""`make chaos ARGS="--seed 7"`: the long run. The promises are checked after every hundred faults."""

import argparse
import asyncio
import sys
import time
from collections import Counter

from tests.chaos.run import chaos_on
from tests.rig import ENGINES, staged

ROUND = 100


async def main(seed, faults, engine):
    began, known = time.monotonic(), set()
    async with staged(engine) as stage, chaos_on(stage, seed) as chaos:
        print(f"Seed {seed}, {engine}, in {stage.home}", flush=True)
        while (left := faults - chaos.faults.landed.total()) > 0:
            await chaos.strike(min(ROUND, left))
            fresh = set(await chaos.complaints()) - known
            known |= fresh
            progress = f"{chaos.faults.landed.total()} faults in {time.monotonic() - began:.0f} s"
            print(*sorted(fresh), f"{progress}: {len(known)} broken promises", sep="\n", flush=True)
            stage.launch()
        events = chaos.ledger.of_type
        print("Faults:", dict(chaos.faults.landed))
        print("Files damaged by power cuts:", chaos.faults.damaged)
        print("Turns:", dict(Counter(each.outcome for each in events["turn.finished"])))
        print("Tools run:", len(list((stage.project / "ran").iterdir())))
        print("Forks:", sum(bool(each.parent) for each in events["session.opened"]))
        print("Events:", {name: len(events[name]) for name in sorted(events)})
    return bool(known)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--faults", type=int, default=1000)
parser.add_argument("--engine", choices=ENGINES, default="claude")
sys.exit(asyncio.run(main(**vars(parser.parse_args()))))
