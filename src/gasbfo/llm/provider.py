"""The only code that talks to model providers."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

lazy from pydantic_ai.models.openai import OpenAIChatModel
lazy from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from gasbfo.extras import needs_extra
from gasbfo.llm.exchange import Fault, Reply, Request
from gasbfo.llm.model import LLM, read_key
from gasbfo.redaction import blank, keep_secret
from gasbfo.wording import one_line

with needs_extra("llm"):
    import genai_prices
    import httpx2
    from pydantic_ai import exceptions
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest, ModelResponse
    from pydantic_ai.models import Model, ModelRequestParameters, create_async_httpx2_client, infer_model
    from pydantic_ai.output import OutputObjectDefinition
    from pydantic_ai.providers import infer_provider_class
    from pydantic_ai.settings import ModelSettings

_NO_KEY = "no-key-was-given"  # without some key, the SDKs would take one from the environment
_PLAIN_HEADERS = (
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-length",
    "content-type",
    "host",
    "user-agent",
)
_SDK_TIMEOUT = 600  # seconds: the SDKs' own limit, which a longer timeout must lift
_LONGEST_REPLY = 1_000_000  # characters: far beyond any honest reply, so that a broken server cannot fill the file
_LONGEST_VERSION = 200  # characters: a local server may give the whole path of the model's file

# The first match names the fault.
_FAULTS: tuple[tuple[type[Exception], Fault], ...] = (
    (exceptions.ModelAuthenticationError, "denied"),
    (exceptions.ModelNotFoundError, "denied"),
    (exceptions.ModelQuotaExceededError, "quota"),
    (exceptions.ModelRequestRejectedError, "rejected"),
    (exceptions.ModelHTTPError, "busy"),
    (exceptions.ModelTimeoutError, "timeout"),
    (exceptions.ModelConnectionError, "unreachable"),
)


class Provider:
    """Sends requests to one model. Building it sends nothing, and refuses a missing key or an unknown provider."""

    def __init__(self, llm: LLM) -> None:
        self._llm = llm = _with_clean_key(llm)
        try:
            model = _connect(llm)
        except ImportError:
            raise
        except Exception as error:  # each SDK has errors of its own
            raise ValueError(f"The model {llm.name} cannot be used: {_why_unusable(llm, error)}") from None
        provider: Any = model.provider
        keys = [llm.api_key, getattr(provider.client, "api_key", None), *map(os.getenv, provider.credential_env_vars)]
        for key in keys:
            if isinstance(key, str):
                keep_secret(key)
        self._model_name = model.model_name
        self._listings: list[dict[str, Any]] = [{"provider_api_url": provider.base_url}]
        self._listings.append({} if llm.base_url else {"provider_id": provider.name})
        self.hosted = llm.base_url is None and provider.name not in ("ollama", "vllm")

    def list_price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Dollars, by the table that comes with genai-prices; None if the model is not in it."""
        usage = genai_prices.Usage(input_tokens=prompt_tokens, output_tokens=completion_tokens)
        for listing in self._listings:
            try:
                return float(genai_prices.calc_price(usage, self._model_name, **listing).total_price)
            except LookupError:
                continue
        return None

    def start(self, request: Request, timeout: float, deliver: Callable[[Reply], None]) -> None:
        """Send `request` from a thread with an event loop of its own, since the caller's may be running one.

        The reply goes to `deliver`. After `timeout` seconds the connection is dropped and nothing is delivered.
        """
        llm = self._llm

        async def exchange() -> None:
            try:
                async with asyncio.timeout(timeout), AsyncExitStack() as stack:
                    http = _screened_http(llm) if llm.base_url else nullcontext()
                    model = await stack.enter_async_context(_connect(llm, await stack.enter_async_context(http)))
                    deliver(self._read(await self._send(model, request)))
            except TimeoutError:
                pass
            except Exception as error:  # whatever a server provokes in an SDK must not end the search
                deliver(self._explain(error))

        Thread(target=lambda: asyncio.run(exchange()), name="gasbfo-request", daemon=True).start()

    async def _send(self, model: Model, request: Request) -> ModelResponse:
        profile: Any = model.profile
        settings = ModelSettings(max_tokens=request.reply_tokens or self._llm.reply_tokens, max_retries=0)
        if not (profile.get("openai_supports_reasoning") or model.system == "anthropic"):  # these refuse it
            settings["temperature"] = request.temperature
        if model.system == "openai":
            settings["openai_store"] = False  # type: ignore[typeddict-unknown-key]  # or OpenAI keeps each exchange
        if self._llm.timeout > _SDK_TIMEOUT:
            settings["timeout"] = self._llm.timeout
        parameters = ModelRequestParameters()
        if request.schema and profile.get("supports_json_schema_output"):
            schema = request.schema if model.system == "compatible" else _portable(request.schema)
            parameters = ModelRequestParameters(
                output_mode="native",
                output_object=OutputObjectDefinition(schema, name="advice", strict=True),
                prompted_output_template=False,  # the prompt is sent as it was previewed and recorded
            )
        messages = [ModelRequest.user_text_prompt(request.prompt)]
        return await model_request(
            model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        )

    def _read(self, response: ModelResponse) -> Reply:
        faults: dict[str | None, tuple[Fault, str]] = {
            "length": ("truncated", "the reply was cut off at max_reply_tokens"),
            "content_filter": ("refused", "the model refused to answer"),
        }
        fault, detail = faults.get(response.finish_reason, ("", ""))
        usage = response.usage
        return Reply(
            self._clean(response.text or "")[:_LONGEST_REPLY],
            fault,
            detail,
            version=one_line(self._clean(response.model_name or ""), _LONGEST_VERSION),
            prompt_tokens=max(usage.input_tokens, 0),
            completion_tokens=max(usage.output_tokens, 0),
            metered=usage.input_tokens > 0,
        )

    def _explain(self, error: Exception) -> Reply:
        fault: Fault = next((fault for kind, fault in _FAULTS if isinstance(error, kind)), "error")
        detail = one_line(self._clean(str(error) or type(error).__name__))
        if isinstance(error, exceptions.ModelAuthenticationError):
            detail = "the provider rejected the API key"  # its own words may quote part of the key
            if self._llm.base_url and not self._llm.api_key:
                detail = "the server wants an API key; pass it as api_key"
        elif isinstance(error, exceptions.ModelNotFoundError):
            detail = f"the provider knows no such model, or the address is wrong ({detail})"
        elif fault == "unreachable":
            detail = f"the server could not be reached ({detail})"
        free = isinstance(error, exceptions.ModelHTTPError) or getattr(error, "phase", None) == "connect"
        return Reply(fault=fault, detail=detail, metered=free, retry_after=getattr(error, "retry_after", None))

    def _clean(self, text: str) -> str:
        """`text` without keys, and without the lone surrogates that JSON allows and a store does not."""
        return blank(text).encode(errors="replace").decode()


def _with_clean_key(llm: LLM) -> LLM:
    """`llm` with the environment's key, if that needs trimming. The SDKs fail on it as it is, and log it."""
    if llm.api_key or llm.base_url:
        return llm
    for variable in _key_variables(llm) or ():
        if given := os.getenv(variable):
            if not (key := read_key(given, variable)):
                raise ValueError(f"The model {llm.name} cannot be used: {variable} is blank.")
            return llm if key == given else replace(llm, api_key=key)
    return llm


def _key_variables(llm: LLM) -> tuple[str, ...] | None:
    """Where the model's provider looks for its key, in order; None if there is no such provider."""
    try:
        return infer_provider_class(llm.model.partition(":")[0]).credential_env_vars
    except ValueError:
        return None


def _connect(llm: LLM, http: Any = None) -> Model:
    """The model's adapter. Requests to a `base_url` must go through `http`, from `_screened_http`."""
    prefix, _, name = llm.model.partition(":")
    options: dict[str, Any] = {"api_key": llm.api_key} if llm.api_key else {}
    if llm.base_url:
        options = {"base_url": llm.base_url, "api_key": llm.api_key or _NO_KEY, "http_client": http}
        if not (name and prefix in ("anthropic", "google")):
            return _compatible(name if name and prefix == "openai" else llm.model, options)
    if not options:
        return infer_model(llm.model)
    return infer_model(llm.model, lambda provider: infer_provider_class(provider)(**options))


def _screened_http(llm: LLM) -> httpx2.AsyncClient:
    """A client that sends no credential but `api_key`. The SDKs add account ids and headers from the environment."""
    key = llm.api_key or _NO_KEY
    credentials = {"authorization": f"Bearer {key}", "x-api-key": key, "x-goog-api-key": key}

    async def screen(request: httpx2.Request) -> None:
        for header in list(request.headers):
            if header in credentials:
                request.headers[header] = credentials[header]
            elif header not in _PLAIN_HEADERS:
                del request.headers[header]

    # With a transport of its own, the client ignores HTTP_PROXY, which would carry prompts off the machine.
    here = urlsplit(llm.base_url or "").hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
    http = create_async_httpx2_client(transport=httpx2.AsyncHTTPTransport() if here else None)
    http.event_hooks["request"].append(screen)
    return http


def _compatible(name: str, options: dict[str, Any]) -> Model:
    with needs_extra("llm"):
        known: Any = OpenAICompatibleProvider.model_profile(name)
    profile: Any = {
        "supports_json_schema_output": True,
        "json_schema_transformer": None,  # llama.cpp and its kin enforce the lengths that OpenAI's would strip
        # OpenAI's reasoning models insist on this field; other servers may know only max_tokens.
        "openai_chat_supports_max_completion_tokens": bool(known.get("openai_supports_reasoning")),
    }
    return OpenAIChatModel(name, provider=OpenAICompatibleProvider("compatible", profile=profile, **options))


def _why_unusable(llm: LLM, error: Exception) -> str:
    """Why no client could be built, in gasbfo's terms where possible."""
    variables = () if llm.base_url else _key_variables(llm)
    if variables is None:
        prefix = llm.model.partition(":")[0]
        return f"there is no provider {prefix!r}. Use openai, anthropic, google or another of pydantic-ai's."
    if variables and not llm.api_key and not any(map(os.getenv, variables)):
        return f"it needs an API key. Set {variables[0]}, or pass api_key to gasbfo.LLM."
    return blank(str(error))


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """`schema` without the limits on lengths and numbers that hosted providers refuse."""
    kept = {key: value for key, value in schema.items() if key not in ("minItems", "maxItems", "maxLength")}
    if kept["type"] != "string":
        kept.pop("enum", None)
    if "items" in kept:
        kept["items"] = _portable(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: _portable(part) for name, part in kept["properties"].items()}
    return kept
