"""The CS communication primitives, for programs that porel runs.

The functions are those of <porel/cs.h> without their prefix, and that header describes them fully.
Times are in seconds.  A `wait` of None is for ever, and 0 is CS_NO_WAIT.  A status other than CS_OK
is raised as an `Error`.  One thread of a process calls these functions.
"""

import ctypes
import inspect
import math
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import _library, _sites
from ._library import CsAddress, CsConnectionInfo, CsEvent, CsMessage, CsNodeInfo, call
from ._types import ANY_CNO, ERRORS, Address, ConnectionInfo, ConnectionState, Datagram
from ._types import Disconnected, Error, Event, EventKind, Lost, Message, NodeInfo, NodeState
from ._types import QueueFull, Refused, Status, Timeout, Unreachable
from ._values import value_text

__all__ = [
    "ANY_CNO", "Address", "ConnectionInfo", "ConnectionState", "Datagram", "Disconnected", "Error",
    "Event", "EventKind", "Lost", "Message", "NodeInfo", "NodeState", "QueueFull", "Refused",
    "Status", "Timeout", "Unreachable",
    "await_", "awaitf", "awaitl", "begin", "check", "connect", "disconnect", "end", "informc",
    "informn", "inject", "is_live", "label", "log", "metric", "new_cno", "next_event", "node_dir",
    "note", "now", "random", "receive", "records_labels", "reject", "self_address", "send", "sleep",
    "spawn", "transmit", "transmitf",
    "agree", "sometimes", "history_append", "history_cas", "history_fail", "history_ok",
    "history_read", "history_write",
]

Data = bytes | bytearray | memoryview | str
FilePath = str | os.PathLike[str]

_MICROSECONDS = 1_000_000


def _raise_unless_ok(number: int, cno: int = ANY_CNO) -> None:
    status = Status(number)
    if status == Status.OK:
        return
    text = call("cs_strerror", number).decode()
    if status == Status.FILE_ERROR:
        text += f": {os.strerror(ctypes.get_errno())}"
    raise ERRORS.get(status, Error)(status, text, cno)


def _has_ended(number: int, cno: int) -> bool:
    if number != Status.PENDING:
        _raise_unless_ok(number, cno)
    return number == Status.OK


def _in_range(number: int, bits: int, what: str) -> int:
    """ctypes would cut the number down without a word."""
    if not 0 <= number < 2**bits:
        raise ValueError(f"{number} is not a {what} number")
    return number


def _node(number: int) -> int:
    return _in_range(number, 16, "node")


def _cno(number: int) -> int:
    return _in_range(number, 32, "connection")


def _text(text: FilePath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a zero byte")
    return encoded


def _bytes(data: Data) -> bytes:
    return data.encode() if isinstance(data, str) else memoryview(data).tobytes()


def _duration(seconds: float) -> int:
    """A time that is left over from rounding still moves the clock."""
    if seconds * _MICROSECONDS >= _library.FOREVER:
        return _library.FOREVER
    return max(round(seconds * _MICROSECONDS), 1) if seconds > 0 else 0


def _wait(seconds: float | None) -> int:
    if seconds is None:
        return _library.FOREVER
    if math.isnan(seconds):
        raise ValueError("a wait cannot be NaN")
    return _library.NO_WAIT if seconds == 0 else _duration(seconds)


def _c_address(address: Address) -> CsAddress:
    node, pname, cno = Address(*address)
    name = _text(pname)
    if len(name) >= _library.PNAME_SIZE:
        raise ValueError(f"a process's name is at most {_library.PNAME_SIZE - 1} bytes: {pname!r}")
    return CsAddress(_node(node), name, _cno(cno))


def _address(address: CsAddress) -> Address:
    return Address(address.node, os.fsdecode(address.pname), address.cno)


def _take(status: int, message: CsMessage) -> bytes:
    _raise_unless_ok(status, message.cno)
    data = ctypes.string_at(message.data, message.size)
    call("cs_message_clear", message)
    return data


def _exit_on_exception(raised: "threading.ExceptHookArgs") -> None:
    """Python would only end the thread, and the run could pass."""
    if issubclass(raised.exc_type, SystemExit):
        return
    traceback.print_exception(raised.exc_value)
    _library.flush_output()
    os._exit(1)


def begin(pname: str | None = None) -> None:
    """CSBEGIN: enters CS under that name, or under the scenario's."""
    _raise_unless_ok(call("cs_begin", None if pname is None else _text(pname)))
    if inspect.isbuiltin(threading.excepthook):
        threading.excepthook = _exit_on_exception
    # Python would not see Ctrl-C before a wait had ended.
    if is_live() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end() -> None:
    """CSEND: disconnects everything without waiting.  A normal exit does the same."""
    _raise_unless_ok(call("cs_end"))


def connect(cno: int, peer: Address, wait: float | None = None) -> bool:
    """CONNECT.  With wait=0 it may give False, and an event then ends it."""
    return _has_ended(call("cs_connect", _cno(cno), _c_address(peer), _wait(wait)), cno)


def disconnect(cno: int, wait: float | None = None) -> bool:
    """DISCONNECT.  With wait=0 it may give False, and an event then ends it."""
    return _has_ended(call("cs_disconnect", _cno(cno), _wait(wait)), cno)


def transmit(cno: int, data: Data, wait: float | None = None) -> None:
    """TRANSMIT: queues a message.  A string goes as UTF-8."""
    raw = _bytes(data)
    _raise_unless_ok(call("cs_transmit", _cno(cno), raw, len(raw), _wait(wait)), cno)


def await_(cno: int, wait: float | None = None) -> bytes:
    """AWAIT: takes the next message."""
    message = CsMessage()
    return _take(call("cs_await", _cno(cno), message, _wait(wait)), message)


def awaitl(cnos: Iterable[int], wait: float | None = None) -> Message:
    """AWAITL: takes the next message on any of these connections."""
    numbers = [_cno(cno) for cno in cnos]
    array = (ctypes.c_uint32 * len(numbers))(*numbers)
    message = CsMessage()
    status = call("cs_awaitl", array, len(numbers), message, _wait(wait))
    return Message(message.cno, _take(status, message))


def transmitf(cno: int, path: FilePath, wait: float | None = None) -> None:
    """TRANSMITF: queues a file as one item."""
    _raise_unless_ok(call("cs_transmitf", _cno(cno), _text(path), _wait(wait)), cno)


def awaitf(cno: int, path: FilePath, wait: float | None = None) -> None:
    """AWAITF: takes the next file, and puts it at `path`."""
    _raise_unless_ok(call("cs_awaitf", _cno(cno), _text(path), _wait(wait)), cno)


def informc(cno: int) -> ConnectionInfo:
    """INFORMC: describes a connection."""
    info = CsConnectionInfo()
    _raise_unless_ok(call("cs_informc", _cno(cno), info), cno)
    return ConnectionInfo(
        ConnectionState(info.state),
        info.transport_state.decode(),
        _address(info.peer),
        info.queue,
        info.send_queued,
        info.receive_queued,
        info.items_sent,
        info.items_received,
        info.bytes_sent,
        info.bytes_received,
    )


def informn(node: int) -> NodeInfo:
    """INFORMN: what this node knows of another."""
    info = CsNodeInfo()
    _raise_unless_ok(call("cs_informn", _node(node), info))
    heard = info.last_heard / _MICROSECONDS if info.last_heard != -1 else None
    return NodeInfo(NodeState(info.state), heard)


def next_event(wait: float | None = None) -> Event:
    """Takes the next event on any of the process's connections, or that of a datagram."""
    event = CsEvent()
    _raise_unless_ok(call("cs_next_event", event, _wait(wait)))
    return Event(EventKind(event.kind), Status(event.status), event.cno, _address(event.peer))


def reject(offer: Event) -> None:
    """Answers an OFFER with no."""
    event = CsEvent(offer.kind, offer.status, _cno(offer.cno), _c_address(offer.peer))
    _raise_unless_ok(call("cs_reject", event), offer.cno)


def send(to: Address, data: Data) -> None:
    """Sends a datagram, which may be lost, repeated or overtaken.  It never waits."""
    raw = _bytes(data)
    _raise_unless_ok(call("cs_send", _c_address(to), raw, len(raw)))


def receive(wait: float | None = None) -> Datagram:
    """Takes the next datagram."""
    sender, message = CsAddress(), CsMessage()
    data = _take(call("cs_receive", sender, message, _wait(wait)), message)
    return Datagram(_address(sender), data)


def new_cno() -> int:
    """A connection number that this process has not used."""
    return int(call("cs_new_cno"))


def spawn(node: int, pname: str, argv: Sequence[FilePath]) -> None:
    """Starts a program as the process `pname` on that node."""
    words = (ctypes.c_char_p * (len(argv) + 1))(*map(_text, argv), None)
    _raise_unless_ok(call("cs_spawn", _node(node), _text(pname), words))


def self_address() -> Address:
    """This process's node and name."""
    return _address(call("cs_self"))


def now() -> float:
    """The node's clock."""
    return int(call("cs_now")) / _MICROSECONDS


def sleep(seconds: float) -> None:
    call("cs_sleep", _duration(seconds))


def is_live() -> bool:
    """Whether the process is on a live node."""
    return bool(call("cs_is_live"))


def random() -> int:
    """The next 64 bits of this process's seeded stream; random.Random takes them as a seed."""
    return int(call("cs_random"))


def node_dir() -> Path:
    """The node's disk."""
    path = call("cs_node_dir")
    if path is None:
        raise Error(Status.FILE_ERROR, "the node has no directory")
    return Path(os.fsdecode(path))


def log(text: object) -> None:
    """Writes a line, with the time and the process's name, to standard error and the trace."""
    call("cs_log", _text(str(text).replace("%", "%%")))


def note(key: str, value: object) -> None:
    """Writes a `note` event to the trace."""
    call("cs_note", _text(key), _text(str(value)))


def label(text: object) -> None:
    """Says what the next message, file or datagram is, for traces and charts.  Without this they
    show the start of its contents."""
    call("cs_label", _text(str(text).replace("%", "%%")))


def records_labels() -> bool:
    """Whether the run records labels; ask before making one that is costly."""
    return bool(call("cs_records_labels"))


def metric(name: str, value: float) -> None:
    """Records a measurement, for the plots of a run and the CSV of a sweep."""
    call("cs_metric", _text(name), float(value))


def inject(rule: str) -> None:
    """Applies a fault rule, whose times count from now."""
    _raise_unless_ok(call("cs_inject", _text(rule)))


def check(condition: object, description: str | None = None) -> None:
    """CS_ASSERT: fails the run if the condition is false.  The cause is the caller's place, and
    the description or else that line of code."""
    if condition:
        return
    caller = traceback.extract_stack(limit=2)[0]
    shown = description or caller.line or "?"
    call("cs_fail", _text(caller.filename), caller.lineno, _text(shown))


def _value(value: object) -> bytes | None:
    return None if value is None else _text(value_text(value))


def agree(what: str, instance: int, value: object) -> None:
    """Fails the run if any process has given another value for the same `what` and instance."""
    call("cs_agree", _text(what), _in_range(instance, 64, "64-bit"), _value(value))


def sometimes(condition: object, description: str) -> None:
    """CS_SOMETIMES: a sweep fails unless, in some run, a call with this description has a true
    condition.  That holds for a call that is never reached, too."""
    held = bool(condition)
    call("cs_sometimes", _text(f"python: {description}"), held)
    if place := _sites.computed_at(sys._getframe(1)):
        call("cs_sometimes", _text(f"python: {place}"), True)


def history_read(key: str) -> int:
    """Begins a call of the history, and gives its number.  So do the next three."""
    return int(call("cs_history_read", _text(key)))


def history_write(key: str, value: object) -> int:
    return int(call("cs_history_write", _text(key), _value(value)))


def history_append(key: str, suffix: Data) -> int:
    return int(call("cs_history_append", _text(key), _text(value_text(suffix))))


def history_cas(key: str, expected: object, value: object) -> int:
    return int(call("cs_history_cas", _text(key), _value(expected), _value(value)))


def history_ok(number: int, value: object = None) -> None:
    """The call has taken effect.  `value` is what a read gave."""
    call("cs_history_ok", _in_range(number, 64, "call's"), _value(value))


def history_fail(number: int) -> None:
    """The call has had no effect, and never will."""
    call("cs_history_fail", _in_range(number, 64, "call's"))
