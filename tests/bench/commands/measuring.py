"""What the interfaces share: values for a call's blanks, the service's CPU time, and a row of figures."""

import itertools
import time
from statistics import median

NUMBERS = itertools.count()


def blanks(stage):
    """{n} differs with each call, and {folder} is a new one."""
    (folder := stage.home / f"folder{(number := next(NUMBERS))}").mkdir()
    return {"n": number, "folder": folder, "project": stage.project, "page": stage.page}


def used(process):
    return time.clock_gettime((~process.pid << 3) | 2)  # Linux's id for the CPU time of a process


def row(name, figures, remark=""):
    cells = (" ".join(f"{each * 1000:7.1f}" for each in size) for size in figures)
    print(f"{name:28}", *cells, " ".join(remark.split())[:50], sep=" |", flush=True)


async def four_times(name, stages, measure):
    """`measure` gives seconds, CPU seconds and a remark."""
    sizes = [[await measure(stage) for _ in range(4)] for stage in stages]
    figures = [(first[0], min(rest)[0], median(each[1] for each in rest)) for first, *rest in sizes]
    row(name, figures, sizes[-1][-1][2])
