"""Storing what a described reply says, whether it came from a provider or was pasted."""

from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.advice.dialogue.reply import Heard, read_reply
from gasbfo.advice.suggestions import LONGEST_NAME, Advice, Suggestion, opinions, record, stored
from gasbfo.pheromone.reply import InvalidReply
from gasbfo.space.messages import shown
from gasbfo.store.history import Change, History
from gasbfo.store.trial import MODEL
from gasbfo.study import revise
from gasbfo.wording import one_line


def model_source(by: str) -> str:
    """The source that a user's name for a model stands for."""
    if not isinstance(by, str) or not by.removeprefix(MODEL).strip():
        raise ValueError(f"by must be the model's name, not {shown(by)}")
    return MODEL + one_line(by.removeprefix(MODEL), LONGEST_NAME)


def last_heard(history: History) -> str | None:
    """The source of the latest reply."""
    return next((event.data["source"] for event in reversed(history.events("heard"))), None)


def hear_consultation(change: Change, history: History, source: str, text: str, index: int) -> None:
    """Store the reply to a consultation once, however often a resumed run hands it over."""
    if not any(event.data == {"source": source, "consultation": index} for event in history.events("heard")):
        with suppress(InvalidReply):  # the space has changed since, and none of it fits
            _store(change, history, source, text)
        change.record("heard", {"source": source, "consultation": index}, change.next_number)


def hear_pasted(change: Change, history: History, source: str, text: str) -> Heard:
    try:
        heard = _store(change, history, source, text)
    except InvalidReply as error:
        raise ValueError(f"The reply cannot be used: {error}. Nothing was stored.") from None
    if heard.advice or heard.descriptors:
        change.record("heard", {"source": source}, change.next_number)
    return heard


def _store(change: Change, history: History, source: str, text: str) -> Heard:
    """Store what is news in the reply, and return that."""
    space = history.definition.space
    said = read_reply(NamedPoints(space), text, source)
    tables = {name: table for name, table in said.descriptors.items() if name in space.undescribed}
    others = [name for name, table in said.descriptors.items() if name not in tables and table != space.tables[name]]
    if tables:
        described = history.definition.described(tables)
        revise.update(change, history, space=described.space, goals=described.goals)
    news = _news(history, said.advice)
    record(change, history, news)
    return replace(
        said,
        advice=[structs.replace(each, since=change.next_number) for each in news],
        descriptors=tables,
        left_out=said.left_out + [f"the descriptors of {name}: it has others already" for name in others],
        repeated=len(said.advice) - len(news) + len(said.descriptors) - len(tables) - len(others),
    )


def _news(history: History, advice: list[Advice]) -> list[Advice]:
    """Without the points that the source has given before, and the opinions that stand as they are."""
    points = {each.key for each in stored(history)}
    standing = {each.key: structs.replace(each, since=0) for each in opinions(history)}
    news: list[Advice] = []
    for key, each in {each.key: each for each in advice}.items():
        if isinstance(each, Suggestion):
            is_known = key in points
        else:
            is_known = standing.get(each.key) == each if each.importance else key not in standing
        if not is_known:
            news.append(each)
    return news
