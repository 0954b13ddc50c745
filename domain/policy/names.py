"""Recognizes secret files, and protected files, by their paths."""

import re
import unicodedata
from functools import cache

_SECRET_NAME = r"""
    \.env([._*-].*)? | .*\.env | \.envrc | \.dev\.vars | \.flaskenv
  | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keychain(-db)?|tfvars|tfstate(\.backup)?)
  | id_(rsa|dsa|ecdsa|ed25519)[\w-]* | ssh_host_\w+_key
  | \.?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|xml|txt|csv|db))? | (client_secret|service[_-]?account).*\.json
  | [._]netrc | \.(npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|claude\.json) | kubeconfig
  | \.\w+_history
"""
_SECRET_PLACE = r"""
    /(\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.password-store|\.secrets|\.tapeline|\.config/(gh|gcloud)|library/keychains)/
  | /(\.docker/config|(\.codex|opencode|\.pi/agent)/auth)\.json/ | ^/proc/ | ^/etc/shadow/
  | /(secrets|credentials)/[^/.]+(\.(txt|json|ya?ml|toml))?/$
"""
_PROTECTED = r"""
    /(  \.(claude|codex|opencode|pi|agents|cursor|gemini|git|hg|husky|githooks|direnv|devcontainer|idea)
      | opencode\.jsonc? | \.mcp\.json | \.gitconfig | \.gitmodules | \.ripgreprc | \.(rg)?ignore
      | \.pre-commit-config\.ya?ml | \.?lefthook(-local)?\.\w+ | \.?mise(\.local)?\.toml
      | \.vscode/(tasks|settings|launch|mcp)\.json | [^/]*\.code-workspace | \.github/workflows | \.gitlab-ci\.yml
      | \.(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin|zlogout)
      | \.(cshrc|tcshrc|kshrc|xprofile|xinitrc|vimrc|exrc|nvim\.lua|tmux\.conf)
      | \.config/(fish|git|opencode|autostart|systemd|nvim) | library/launch(agents|daemons) | \.local/bin
      | (site|user)customize\.py | site-packages/[^/]*\.pth | (\.?venv/bin|node_modules/\.bin)
    )/
  | /head/$  # with it any folder can pose as a repository, whose config names programs for git to run
"""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.DOTALL)


def folded(path: str) -> str:
    """The path in one case and Unicode form, so that all spellings that macOS takes for one file are equal."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFKC", path).casefold()


def within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies under it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_secret(path: str, tapeline_home: str) -> bool:
    """Whether the absolute path is one that usually holds credentials. Samples such as `.env.example` are not."""
    path = folded(path)
    if within(path, folded(tapeline_home)) or _compiled(_SECRET_PLACE).search(path + "/"):
        return True
    name = path.rpartition("/")[2]
    is_sample = name.endswith((".example", ".sample", ".template", ".dist")) or name in ("example.env", "sample.env")
    return not is_sample and bool(_compiled(_SECRET_NAME).fullmatch(name))


def is_protected(path: str) -> bool:
    """Whether editing the path could grant permissions, or make code run later, as a hook or a profile does."""
    # Claude Code keeps whole checkouts under its settings folder.
    return bool(_compiled(_PROTECTED).search(folded(path).replace("/.claude/worktrees/", "/") + "/"))
