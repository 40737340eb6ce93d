"""How news gets from the jobs of an executor to the driver. Only the latest of each job is kept."""

import pickle
import secrets
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
lazy import tempfile

lazy from distributed import get_worker

from gasbfo.evaluate.jobs import Listener

type Address = Callable[[], Listener]  # travels with a job, which calls it to get the place for its news


class Mail:
    """For jobs in this process. Each has a key of its own, and `wake` is called when news arrives."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._latest: dict[int, Any] = {}

    def address(self, key: int) -> Address:
        return lambda: partial(self._put, key)

    def take(self, key: int) -> Any:
        """What a job has sent since the last call, or None."""
        return self._latest.pop(key, None)

    def close(self) -> None:
        self._latest.clear()

    def _put(self, key: int, news: Any) -> None:
        self._latest[key] = news
        self._wake()


class DaskMail(Mail):
    """By the scheduler's events, which never make a worker wait."""

    def __init__(self, wake: Callable[[], None], client: Any) -> None:
        super().__init__(wake)
        self._client, self._topic = client, f"gasbfo-{secrets.token_hex(8)}"
        with suppress(Exception):  # A client that is gone is noticed with the first job.
            client.subscribe_topic(self._topic, self._receive)

    def address(self, key: int) -> Address:
        return partial(_to_scheduler, self._topic, key)

    def close(self) -> None:
        with suppress(Exception):  # It may be gone already.
            self._client.unsubscribe_topic(self._topic)

    def _receive(self, event: tuple[float, Any]) -> None:
        _, (key, packed) = event
        self._put(key, pickle.loads(packed))


class FolderMail(Mail):
    """By a private temporary folder. A job on another machine does not find it, and sends nothing."""

    def __init__(self, wake: Callable[[], None]) -> None:
        super().__init__(wake)
        self._folder = Path(tempfile.mkdtemp(prefix="gasbfo-news-"))

    def address(self, key: int) -> Address:
        return partial(_to_file, self._folder / str(key))

    def take(self, key: int) -> Any:
        with suppress(OSError):  # It is moved first, so that no later news is deleted unread.
            return pickle.loads((self._folder / str(key)).replace(self._folder / "taken").read_bytes())
        return None

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def open_mail(executor: Any, wake: Callable[[], None], *, is_dask: bool) -> Mail:
    if is_dask:
        return DaskMail(wake, executor)
    return Mail(wake) if type(executor) is ThreadPoolExecutor else FolderMail(wake)  # a subclass may pickle its jobs


def _to_scheduler(topic: str, key: int) -> Listener:
    worker = get_worker()  # known only in the job's own thread
    return lambda news: worker.log_event(topic, (key, pickle.dumps(news)))


def _to_file(path: Path) -> Listener:
    def send(news: Any) -> None:
        with suppress(OSError):  # The news then comes with the result.
            draft = path.with_suffix(".draft")
            draft.write_bytes(pickle.dumps(news))
            draft.replace(path)

    return send
