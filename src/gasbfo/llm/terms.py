"""What a provider accepts of a request. No table knows every model, so this is learnt from its refusals."""

import re
from dataclasses import dataclass, replace

from msgspec import structs

from gasbfo.llm.exchange import Request

LOWEST_LIMIT = 1000  # tokens: a server that refuses even this many has no room for advice
SAFE_LIMIT = 4000  # tokens: within the longest reply of nearly every model, and half of a small context

# How providers word it: a limit above the model's, the context's, a minute's allowance, or what the credit pays for.
_TOO_LONG = re.compile(r"max\w*tokens|too large|context (length|size|window)", re.IGNORECASE)
_OLD_NAME = re.compile(r"max_tokens\W+ is not supported.*max_completion_tokens")


@dataclass(frozen=True)
class Terms:
    reply_tokens: int
    is_limit_ours: bool  # a limit that the user set is never lowered
    takes_temperature: bool = True
    renames_limit: bool = False  # it wants max_completion_tokens in place of max_tokens

    def applied_to(self, request: Request) -> Request:
        return structs.replace(
            request,
            temperature=request.temperature if self.takes_temperature else None,
            reply_tokens=min(request.reply_tokens or self.reply_tokens, self.reply_tokens),
        )

    def conceding(self, request: Request, complaint: str, *, is_rejection: bool) -> Terms | None:
        """The terms to try after this complaint, if any are left. `is_rejection`: the fault lies in the request."""
        sent = self.applied_to(request)
        limit, has_temperature = sent.reply_tokens or 0, sent.temperature is not None
        if _OLD_NAME.search(complaint) and not self.renames_limit:
            return replace(self, renames_limit=True)
        if is_rejection and has_temperature and "temperature" in complaint.lower():
            return replace(self, takes_temperature=False)
        if _TOO_LONG.search(complaint):
            can_halve = self.is_limit_ours and limit // 2 >= LOWEST_LIMIT
            return replace(self, reply_tokens=limit // 2) if can_halve else None
        if not is_rejection or request.schema:  # a schema is the likelier cause, and the caller's to give up
            return None
        if self.is_limit_ours and limit > SAFE_LIMIT:
            return replace(self, reply_tokens=SAFE_LIMIT)
        return replace(self, takes_temperature=False) if has_temperature else None
