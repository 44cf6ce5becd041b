"""An ordinary subscriber that fills a feed, for `rtloc view`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rtloc.service.subscriber import Subscriber
from rtloc.view.feed import SHOWN, Feed


@contextmanager
def relay(address: str, keys: str | None = None) -> Iterator[Feed]:
    """A feed of the daemon at `address`, which a thread keeps up to date. `keys` is a folder."""
    feed, stopping = Feed(address), threading.Event()

    def listen() -> None:
        with ExitStack() as watching:
            insights = None
            while not stopping.is_set():
                if "insight" not in feed.wanted():
                    watching.close()
                    insights = None
                elif not insights:
                    insights = watching.enter_context(Subscriber([address], ["insight"], keys))
                if heard := subscriber.receive_from(0.1):
                    feed.send(heard.topic, heard.message)
                while insights and (heard := insights.receive_from(0)):
                    feed.send(heard.topic, heard.message)

    always = {topic: kind for topic, kind in SHOWN.items() if topic != "insight"}
    with Subscriber([address], always, keys) as subscriber:
        thread = threading.Thread(target=listen, daemon=True)
        thread.start()
        try:
            yield feed
        finally:
            stopping.set()
            thread.join()
