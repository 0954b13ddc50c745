"""Renews token_shapes.json from the newest rules of CredSweeper: `python -m tests.references.token_shapes`."""

import json
import re
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

TARGET = Path(__file__).parents[2] / "adapters/app/system/token_shapes.json"
# No secrets, or found in ordinary ids and encoded data, or of several words.
LEFT_OUT = re.compile(
    "UUID|Firebase|S3 Bucket|Facebook|Square Access|JSON Web Key|Grafana Provisioned|BASE64|X App-Only|MailGun|NTLM"
    "|Authorization|^CMD|^CURL|URL Credentials|_PAIR|PASETO|PASERK|Braintree"
)
SHORTEST_MARK = 3


def shapes(rules):
    """Those with a fixed mark, such as `ghp_`."""
    for rule in rules:
        marks = rule.get("required_substrings", [""])
        sure = rule["type"] == "pattern" and rule["confidence"] != "weak" and min(map(len, marks)) >= SHORTEST_MARK
        if sure and not LEFT_OUT.search(rule["name"]):
            pattern = rule["values"][0]
            start = min(at for name in ("variable", "value") if (at := pattern.find(f"(?P<{name}>")) >= 0)
            yield {"name": rule["name"], "marks": marks, "pattern": pattern[start:]}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, "credsweeper"], check=True
        )
        package = next(iter(distributions(path=[folder])))
        about = {
            "source": f"The rules of Samsung's CredSweeper {package.version}",
            "license": package.read_text("licenses/LICENSE"),
        }
        rules = yaml.safe_load(Path(folder, "credsweeper/rules/config.yaml").read_text())
    lines = ",\n".join(map(json.dumps, shapes(rules)))
    TARGET.write_text(f'{json.dumps(about)[:-1]}, "shapes": [\n{lines}\n]}}\n')
