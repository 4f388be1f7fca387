"""The values and exceptions of the CS library."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

ANY_CNO = 0


class Status(IntEnum):
    """CsStatus, without its prefix."""

    OK = 0
    PENDING = 1
    TIMEOUT = 2
    QUEUE_FULL = 3
    DISCONNECTED = 4
    LOST = 5
    UNREACHABLE = 6
    REFUSED = 7
    WRONG_KIND = 8
    NOT_CONNECTED = 9
    IN_USE = 10
    TOO_BIG = 11
    FILE_ERROR = 12
    INVALID = 13
    NOT_BEGUN = 14
    NO_SYSTEM = 15


class EventKind(IntEnum):
    """CsEventKind, without its prefix."""

    OFFER = 1
    CONNECTED = 2
    FAILED = 3
    READABLE = 4
    WRITABLE = 5
    DISCONNECTED = 6
    LOST = 7
    CLOSED = 8
    DATAGRAM = 9


class ConnectionState(IntEnum):
    CONNECTING = 1
    CONNECTED = 2
    PEER_DISCONNECTED = 3
    DISCONNECTING = 4
    LOST = 5


class NodeState(IntEnum):
    UNKNOWN = 0
    UP = 1
    DOWN = 2


class Address(NamedTuple):
    """The paper's NODE, PNAME and CNO.  Datagrams and the clients of a server need no CNO."""

    node: int
    pname: str
    cno: int = ANY_CNO


class Message(NamedTuple):
    cno: int
    data: bytes


class Datagram(NamedTuple):
    sender: Address
    data: bytes


@dataclass(frozen=True)
class Event:
    kind: EventKind
    status: Status
    cno: int
    peer: Address


@dataclass(frozen=True)
class ConnectionInfo:
    state: ConnectionState
    transport_state: str
    peer: Address
    queue: int
    send_queued: int
    receive_queued: int
    items_sent: int
    items_received: int
    bytes_sent: int
    bytes_received: int


@dataclass(frozen=True)
class NodeInfo:
    state: NodeState
    last_heard: float | None


class Error(Exception):
    """A call gave a status other than OK.  `cno` is the connection that it concerns, or 0."""

    def __init__(self, status: Status, text: str, cno: int = ANY_CNO) -> None:
        super().__init__(f"{text} (CS_{status.name})")
        self.status = status
        self.cno = cno
        self._text = text

    def __reduce__(self) -> tuple[type["Error"], tuple[Status, str, int]]:
        return type(self), (self.status, self._text, self.cno)


class Timeout(Error):
    """The wait ran out, or nothing was there."""


class QueueFull(Error):
    """TRANSMIT with wait=0 found the receiver's queue full."""


class Disconnected(Error):
    """The peer has disconnected, and all that it sent has been taken."""


class Lost(Error):
    """The peer died, restarted or stopped answering."""


class Unreachable(Error):
    """There is no such node, or it stays silent."""


class Refused(Error):
    """The peer rejected the offer."""


ERRORS: dict[Status, type[Error]] = {
    Status.TIMEOUT: Timeout,
    Status.QUEUE_FULL: QueueFull,
    Status.DISCONNECTED: Disconnected,
    Status.LOST: Lost,
    Status.UNREACHABLE: Unreachable,
    Status.REFUSED: Refused,
}
