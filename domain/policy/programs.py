"""Decides how much of a command an Always rule covers: its first words, or only the exact line."""

import re
from collections.abc import Sequence

from domain.policy.readers import is_reader


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Always covers only the exact line: with other arguments, these can run any code, destroy data or use the network.
_EXACT = _names(
    """
    sh bash zsh dash ksh fish csh tcsh ash nu pwsh powershell busybox toybox source . exec
    python pythonw pypy ipython py node nodejs deno tsx ts-node ruby irb perl php lua luajit r rscript julia java jshell
    groovy scala elixir iex erl ghci runghc osascript tclsh expect awk gawk mawk nawk ed ex vi vim nvim emacs nano gdb
    lldb sqlite psql mysql mariadb mongo mongosh redis-cli duckdb jupyter less more man yq fd fdfind ag ack
    env sudo doas su pkexec runuser xargs parallel nohup nice ionice timeout gtimeout watch stdbuf setsid chroot unshare
    nsenter flock script strace ltrace perf valgrind hyperfine caffeinate arch tmux screen at crontab npx pnpx bunx uvx
    pipx corepack direnv dotenv cross-env concurrently nodemon entr watchexec xvfb-run xcrun open xdg-open nix nix-shell
    export unset set setopt shopt alias unalias trap hash enable declare typeset local readonly read let test umask cd
    rm rmdir unlink shred trash rimraf mv cp ln install dd truncate tee chmod chown chgrp chattr tar zip unzip gzip
    gunzip xz patch kill pkill killall mkfs fdisk parted diskutil mount umount shutdown reboot halt poweroff systemctl
    launchctl service defaults security passwd iptables dropdb printenv gpg openssl ssh-keygen ssh-add pass op
    curl wget http https xh ssh scp sftp rsync rclone nc ncat netcat socat telnet ftp ping dig nslookup host nmap mail
    sendmail aws gcloud gsutil az kubectl helm terraform tofu pulumi ansible ansible-playbook vercel netlify fly flyctl
    heroku wrangler firebase twine gh glab docker podman docker-compose apt apt-get dnf yum pacman apk brew snap
    tapeline claude codex opencode pi
    """
)
# Their arguments are files, not a subcommand.
_SINGLE = _names(
    "pytest mypy pyright flake pylint black isort tsc eslint prettier jest mocha rspec rubocop phpunit shellcheck"
    " gofmt rustfmt ctest mkdir touch"
)
_SCRIPT_RUNNERS = _names("npm pnpm yarn bun")
_GIT_COVERED = _names("add commit merge mv cherry-pick revert")
_EXACT_SUBCOMMAND = (
    r"(run|exec|x|dlx|eval|shell|repl|console|tool|env|workspaces?|node|create|init|explore|config|set|login|auth"
    r"|i|in|ci|add|get|install|download|fetch|pull|clone|sync|update|upgrade|up|link|publish|unpublish|push|upload"
    r"|deploy|release|send|apply|rm|remove|uninstall|delete|del|destroy|drop|reset|clean|prune|purge|kill|down)"
)


def covered(words: Sequence[str]) -> str | None:
    """The first words for a rule that takes any arguments, or None when only the exact line is safe to grant."""
    program = words[0].rpartition("/")[2].lower()
    name = re.sub(r"(?<=[a-z])(-?[0-9][0-9.]*[a-z]?|\.(exe|ext\d))$", "", program)
    if name == "git":
        count = 2 if words[1:] and words[1] in _GIT_COVERED else 0
    elif name in _EXACT or is_reader(name) or name.removeprefix("g") in ("sed", "find", "rm", "tar", "cp", "mv"):
        count = 0
    elif name in _SINGLE:
        count = 1
    else:
        count = 3 if name in _SCRIPT_RUNNERS and list(words[1:2]) in (["run"], ["run-script"]) else 2
        if len(words) < count or not _harmless_subcommand(words[count - 1]):
            count = 0
    head = words[:count]
    return " ".join(head) if head and all(re.fullmatch(r"[\w./:@+-]+", each) for each in head) else None


def _harmless_subcommand(text: str) -> bool:
    if not re.fullmatch(r"[a-zA-Z][\w:-]*", text) or text in _EXACT - {"test"}:
        return False
    return not any(re.fullmatch(_EXACT_SUBCOMMAND, part) for part in re.split(r"[:_-]", text.lower()))
