"""Builds the catalog of Claude Code's models, agents, tools, commands and MCP servers from its replies."""

from adapters.app.ports.engines import Catalog, Model
from adapters.app.system.json_type import Json
from adapters.engines import translation


def catalog(offered: Json, tools: list[str], window: int, reported: list[Json]) -> Catalog:
    provider = offered.get("account", {}).get("apiProvider", "firstParty").replace("firstParty", "anthropic")
    models = tuple(
        Model(
            id=each["value"],
            name=each.get("displayName", ""),
            provider=provider,
            efforts=tuple(each.get("supportedEffortLevels", ())),
            reasoning=bool(each.get("supportsEffort") or each.get("supportsAdaptiveThinking")),
            vision=True,
            default=each["value"] == "default",
            window=window if each["value"] == "default" else 0,
        )
        for each in offered.get("models", ())
    )
    agents, commands = (
        [(each["name"], each.get("description", "")) for each in offered.get(key, ())] for key in ("agents", "commands")
    )
    planning = ("plan", "Proposes a plan before it changes anything")
    servers = tuple((each["name"], translation.server_state(each["status"], each.get("error"))) for each in reported)
    return Catalog(models, (planning, *(a for a in agents if a[0] != "Plan")), tuple(tools), tuple(commands), servers)
