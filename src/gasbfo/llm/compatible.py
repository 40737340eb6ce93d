"""Servers that speak OpenAI's chat protocol, each in its own way."""

from typing import Any

from gasbfo.extras import needs_extra
from gasbfo.llm.terms import Terms

with needs_extra("llm"):
    from pydantic_ai.models import Model
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
    from pydantic_ai.usage import RequestUsage


class _ChatModel(OpenAIChatModel):
    def _map_usage(self, response: Any) -> RequestUsage:
        """Gemini bills its thinking, but counts it only in the total.

        pydantic-ai's own flag for this passes over a reply that also has `completion_tokens_details`.
        """
        usage = super()._map_usage(response)
        total = getattr(response.usage, "total_tokens", None) or 0
        usage.output_tokens = max(usage.output_tokens, total - usage.input_tokens)
        return usage


def compatible_model(name: str, options: dict[str, Any], terms: Terms) -> Model:
    known: Any = OpenAICompatibleProvider.model_profile(name)
    profile: Any = {
        "supports_json_schema_output": True,
        "json_schema_transformer": None,  # llama.cpp and its kin enforce the lengths that OpenAI's would strip
        # OpenAI's reasoning models insist on this field; other servers may know only max_tokens.
        "openai_chat_supports_max_completion_tokens": terms.renames_limit
        or known.get("openai_supports_reasoning", False),
    }
    return _ChatModel(name, provider=OpenAICompatibleProvider("compatible", profile=profile, **options))


def counting_all_tokens(model: Any) -> Model:
    """OpenAI's own chat adapter, which OPENAI_BASE_URL may point at any such server."""
    return _ChatModel(model.model_name, provider=model.provider)
