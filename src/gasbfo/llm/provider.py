"""The only code that talks to model providers."""

import asyncio
import os
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from gasbfo.extras import needs_extra
from gasbfo.llm.exchange import Fault, Reply, Request
from gasbfo.llm.model import LLM, read_key
from gasbfo.llm.settings import check_names, keep_secrets_in
from gasbfo.llm.terms import Terms
from gasbfo.redaction import blank, keep_secret
from gasbfo.wording import one_line
lazy from gasbfo.llm.compatible import compatible_model, counting_all_tokens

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
_API_PATH = re.compile(r"/v1(alpha|beta)?(/messages|/models)?$")  # which Anthropic's and Google's SDKs add themselves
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
        self.terms = Terms(llm.reply_tokens, is_limit_ours=llm.max_reply_tokens is None)
        try:
            model = _connect(llm, None, self.terms)
        except ImportError:
            raise
        except Exception as error:  # each SDK has errors of its own
            raise ValueError(f"The model {llm.name} cannot be used: {_why_unusable(llm, error)}") from None
        provider: Any = model.provider
        keys = [llm.api_key, getattr(provider.client, "api_key", None), *map(os.getenv, provider.credential_env_vars)]
        for key in keys:
            if isinstance(key, str):
                keep_secret(key)
        keep_secrets_in(llm.settings)  # again, as `llm` may have been pickled in another process
        check_names(llm.settings, _setting_names(model))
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
                async with asyncio.timeout(timeout), _screened_http(llm) if llm.base_url else nullcontext() as http:
                    deliver(self._read(await self._negotiate(request, http)))
            except TimeoutError:
                pass
            except Exception as error:  # whatever a server provokes in an SDK must not end the search
                deliver(self._explain(error))

        Thread(target=lambda: asyncio.run(exchange()), name="gasbfo-request", daemon=True).start()

    async def _negotiate(self, request: Request, http: Any) -> ModelResponse:
        """Send `request`, and again with less for as long as the provider refuses what we can do without.

        A refusal is not billed. The terms on which a request went through hold for the later ones.
        """
        terms = first_terms = self.terms
        while True:
            try:
                async with _connect(self._llm, http, terms) as model:
                    response = await self._send(model, terms.applied_to(request))
            except exceptions.ModelHTTPError as refusal:
                is_rejection = _fault_of(refusal) == "rejected"
                if not (lesser := terms.conceding(request, str(refusal.body), is_rejection=is_rejection)):
                    raise
                terms = lesser
            else:
                if terms != first_terms:
                    self.terms = terms
                return response

    async def _send(self, model: Model, request: Request) -> ModelResponse:
        profile: Any = model.profile
        settings = _settings(self._llm, model, request)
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
            "length": (
                "truncated",
                "the reply was cut off at max_reply_tokens, which a model's reasoning counts against",
            ),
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
            reasoning_bytes=len((response.thinking or "").encode(errors="replace")),
        )

    def _explain(self, error: Exception) -> Reply:
        fault = _fault_of(error)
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


def _connect(llm: LLM, http: Any, terms: Terms) -> Model:
    """The model's adapter. Requests to a `base_url` must go through `http`, from `_screened_http`."""
    prefix, _, name = llm.model.partition(":")
    options: dict[str, Any] = {"api_key": llm.api_key} if llm.api_key else {}
    if llm.base_url:
        url = llm.base_url.rstrip("/").removesuffix("/chat/completions")
        options = {"base_url": url, "api_key": llm.api_key or _NO_KEY, "http_client": http}
        is_named = bool(name) and prefix in ("openai", "anthropic", "google")
        if not is_named or prefix == "openai" or (prefix == "google" and url.endswith("/openai")):
            return compatible_model(name if is_named else llm.model, options, terms)
        options["base_url"] = _API_PATH.sub("", url)
    if options:
        model = infer_model(llm.model, lambda provider: infer_provider_class(provider)(**options))
    else:
        model = infer_model(llm.model)
    return counting_all_tokens(model) if prefix == "openai-chat" else model


def _screened_http(llm: LLM) -> httpx2.AsyncClient:
    """A client that sends no credential but the user's. The SDKs add account ids and headers from the environment."""
    key = llm.api_key or _NO_KEY
    credentials = {"authorization": f"Bearer {key}", "x-api-key": key, "x-goog-api-key": key}

    async def screen(request: httpx2.Request) -> None:
        for header in list(request.headers):
            if header in credentials:
                request.headers[header] = credentials[header]
            elif header not in _PLAIN_HEADERS:
                del request.headers[header]
        request.headers.update(llm.settings.get("extra_headers", {}))

    # With a transport of its own, the client ignores HTTP_PROXY, which would carry prompts off the machine.
    here = urlsplit(llm.base_url or "").hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
    http = create_async_httpx2_client(transport=httpx2.AsyncHTTPTransport() if here else None)
    http.event_hooks["request"].append(screen)
    return http


def _settings(llm: LLM, model: Model, request: Request) -> Any:
    """Our defaults, then the user's settings, then the limits that the caps rest on."""
    profile: Any = model.profile
    settings: dict[str, Any] = {"openai_store": False} if model.system == "openai" else {}  # or it keeps each exchange
    if request.probe:
        settings["extra_headers"] = llm.settings.get("extra_headers")
    else:
        settings |= _effort(llm.effort, model)
        if request.temperature is not None and not _refuses_temperature(llm.effort, model.system, profile):
            settings["temperature"] = request.temperature
        settings |= deepcopy(llm.settings)  # adapters add to the headers
    # Without a timeout of ours, Anthropic's SDK refuses to wait for over 21,333 tokens unless they are streamed.
    limits = {"max_tokens": request.reply_tokens, "max_retries": 0, "timeout": max(llm.timeout, _SDK_TIMEOUT)}
    return {name: value for name, value in (settings | limits).items() if value is not None}


def _effort(effort: str | None, model: Model) -> dict[str, Any]:
    """pydantic-ai fits an effort to a model that it knows to reason, and would drop it for any other."""
    if effort is None:
        return {}
    is_known_to_reason = model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled")
    if model.system in ("openai", "compatible") and not is_known_to_reason:
        return {"openai_reasoning_effort": effort}
    return {"thinking": False if effort == "none" else effort}


def _refuses_temperature(effort: str | None, system: str, profile: Any) -> bool:
    """Anthropic's API takes none, nor does a model of OpenAI's while it reasons. Others say so when they get one."""
    reasons = profile.get("thinking_enabled_by_default") if effort is None else effort != "none"
    reasons = reasons or profile.get("thinking_always_enabled")
    return system == "anthropic" or bool(profile.get("openai_supports_reasoning") and reasons)


def _setting_names(model: Model) -> set[str]:
    """Those that the model's adapter reads. It would pass over any other in silence."""
    modules = [vars(sys.modules[kind.__module__]) for kind in type(model).__mro__]
    kinds = [kind for module in modules for name, kind in module.items() if name.endswith("ModelSettings")]
    return {name for kind in [ModelSettings, *kinds] for name in getattr(kind, "__optional_keys__", ())}


def _fault_of(error: Exception) -> Fault:
    return next((fault for kind, fault in _FAULTS if isinstance(error, kind)), "error")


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
