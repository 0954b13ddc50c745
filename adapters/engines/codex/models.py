"""Lists the models that Codex offers, from its replies during the handshake."""

from adapters.app.ports.engines import Model
from adapters.app.system.json_type import Json


def listed(known: Json) -> tuple[Model, ...]:
    thread = known.get("thread", {})
    provider, chosen = thread.get("modelProvider", "openai"), thread.get("model", "")
    # the model list has no window sizes
    window = known.get("config", {}).get("config", {}).get("model_context_window") or 0
    models = tuple(
        Model(
            id=each["model"],
            name=each["displayName"],
            provider=provider,
            efforts=tuple(level["reasoningEffort"] for level in each["supportedReasoningEfforts"]),
            reasoning=bool(each["supportedReasoningEfforts"]),
            vision="image" in each.get("inputModalities", ("image",)),
            default=each["model"] == chosen,
            window=window,
        )
        for each in known.get("models", {}).get("data", ())
    )
    if chosen and not any(each.default for each in models):
        return (Model(id=chosen, provider=provider, vision=True, default=True, window=window), *models)
    return models
