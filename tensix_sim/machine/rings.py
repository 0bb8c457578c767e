"""The handshake that circular buffers, the Src banks and the Dst sections all follow.

Each page changes hands with a token. The engine's token is a time, and the checks' is what the giver knew.
"""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Token = TypeVar("Token")

SRC_BANKS = 2
MAILBOX_WORDS = 4


def src_banks(tiles: int) -> int:
    """A call holds one bank of SrcA and SrcB; a matmul block streams its tiles through both."""
    return min(tiles, SRC_BANKS)


def dst_sections(full_sync: bool) -> int:
    return 1 if full_sync else 2


class End(Generic[Token]):
    """The producer's or the consumer's end of a ring. It may use the pages that the other has handed over."""

    __slots__ = ("other", "pages", "received", "tokens", "used", "waiting")
    other: "End[Token]"

    def __init__(self, pages: int, received: int, token: Token) -> None:
        self.pages = pages
        self.received = received  # ever, from the other end
        self.used = 0  # ever, handed back to it
        self.tokens = [token] * pages
        self.waiting: list[tuple[int, Callable[[], None]]] = []

    def has(self, pages: int) -> bool:
        """Whether a reserve or a wait passes. Neither moves anything, so they do not add up."""
        return self.used + pages <= self.received

    def token(self, page: int) -> Token:
        """What came with the `page`th page from here, counting from 1."""
        return self.tokens[(self.used + page - 1) % self.pages]

    def when_it_has(self, pages: int, wake: Callable[[], None]) -> None:
        self.waiting.append((self.used + pages, wake))

    def hand_over(self, pages: int, token: Token) -> None:
        """The producer's push, or the consumer's pop. The hardware does not check that it has the pages."""
        first, other = self.used, self.other
        self.used = first + pages
        if pages == 1:
            other.tokens[first % self.pages] = token
        else:
            for page in range(first, first + min(pages, self.pages)):
                other.tokens[page % self.pages] = token
        other.received += pages
        if other.waiting:
            waiting, other.waiting = other.waiting, []
            for wanted, wake in waiting:
                if wanted <= other.received:
                    wake()
                else:
                    other.waiting.append((wanted, wake))


class Ring(Generic[Token]):
    """At the start, every page is the producer's."""

    __slots__ = ("back", "front")

    def __init__(self, pages: int, token: Token) -> None:
        self.back, self.front = End(pages, pages, token), End(pages, 0, token)
        self.back.other, self.front.other = self.front, self.back

    @property
    def pushed(self) -> int:
        return self.back.used

    @property
    def popped(self) -> int:
        return self.front.used

    def skip(self, pages: int) -> None:
        """As if `pages` more had been pushed and popped."""
        for end in (self.back, self.front):
            end.used += pages
            end.received += pages


class Mailbox(Ring[Token]):
    __slots__ = ("words",)

    def __init__(self, token: Token) -> None:
        super().__init__(MAILBOX_WORDS, token)
        self.words: deque[int] = deque()
