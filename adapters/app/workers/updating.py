"""Updates Tapeline from where it was installed. The new version is first tested in a separate environment."""

import os
import sys
import sysconfig
from asyncio import to_thread
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.app.queries.updates import latest, run_git, source
from adapters.app.system import installation
from adapters.app.workers.process_runner import OperationResult, ProcessRunner
from domain.operation import UpdateTapeline
from domain.service import SERVICE, RestartRequested, Service
from domain.values import Refused


async def perform(runner: ProcessRunner, task: UpdateTapeline) -> OperationResult:
    where = await to_thread(source)

    async def must(*command: str) -> None:
        status, printed = await runner.run(*command)
        if status:
            raise Refused(f"The update failed, and the old version goes on running:\n{printed.strip()[-1200:]}")

    async def install(python: str, *what: str) -> None:
        await must(*installation.installer(python), *what)

    with TemporaryDirectory() as folder:
        copy, trial = os.path.join(folder, "source"), os.path.join(folder, "trial")
        await must("git", "clone", "--quiet", "--", where.url, copy)
        await must("git", "-C", copy, "checkout", "--quiet", task.commit)
        await must(sys.executable, "-E", "-P", "-m", "venv", "--without-pip", trial)
        # The trial sees the installed packages, so it fetches only new ones, and cannot remove any.
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": trial}))
        (packages / "present.pth").write_text("\n".join(each for each in sys.path if each.endswith("-packages")))
        pinned = ("--constraint", lock) if os.path.exists(lock := os.path.join(copy, "requirements.lock")) else ()
        await install(os.path.join(trial, "bin/python"), *pinned, installation.requirement(copy))
        await must(os.path.join(trial, "bin/tapeline"), "self-test", "--home", str(runner.app.home))
        if not where.checkout:
            if (await to_thread(latest, where))[1] != task.commit:
                raise Refused("A still newer version came out meanwhile. Send /update again.")
            # pip puts the old files back if it fails, and notes the branch for the next update.
            wanted = installation.git_address(where.url, where.branch)
            on_disk = where.url.startswith("file:")  # an older pip takes no extras with such an address
            await install(sys.executable, *pinned, wanted if on_disk else installation.requirement(wanted))
            if installation.has_pip():  # pip would otherwise skip an unchanged version number
                await install(sys.executable, "--force-reinstall", "--no-deps", wanted)
        else:
            before = run_git("-C", where.checkout, "rev-parse", "HEAD")
            await must("git", "-C", where.checkout, "fetch", "--quiet")
            await must("git", "-C", where.checkout, "merge", "--quiet", "--ff-only", task.commit)
            try:
                await install(
                    sys.executable,
                    *pinned,
                    *(["--editable"] if where.editable else []),
                    installation.requirement(where.checkout),
                )
            except BaseException:
                run_git("-C", where.checkout, "reset", "--keep", before)
                raise
    restart = RestartRequested(
        chat=runner.request.chat, machine=runner.app.cluster.name if runner.app.cluster else None
    )
    return OperationResult("Updated. Restarting…", then=lambda change: change.add(Service(SERVICE), restart))
