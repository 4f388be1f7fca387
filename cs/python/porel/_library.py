"""The C library, as ctypes sees it.  The structs follow <porel/cs.h>."""

import os
import sys
from ctypes import CDLL, POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64
from ctypes import c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from . import _sites

PNAME_SIZE = 64
FOREVER = 2**63 - 1
NO_WAIT = -(2**63)


class CsAddress(Structure):
    _fields_ = [("node", c_uint16), ("pname", c_char * PNAME_SIZE), ("cno", c_uint32)]


class CsMessage(Structure):
    _fields_ = [("cno", c_uint32), ("data", c_void_p), ("size", c_size_t)]


class CsEvent(Structure):
    _fields_ = [
        ("kind", c_int),
        ("status", c_int),
        ("cno", c_uint32),
        ("peer", CsAddress),
        ("reserved", c_uint64 * 4),
    ]


class CsConnectionInfo(Structure):
    _fields_ = [
        ("state", c_int),
        ("transport_state", c_char * 12),
        ("peer", CsAddress),
        ("queue", c_uint32),
        ("send_queued", c_uint32),
        ("receive_queued", c_uint32),
        ("items_sent", c_uint64),
        ("items_received", c_uint64),
        ("bytes_sent", c_uint64),
        ("bytes_received", c_uint64),
        ("reserved", c_uint64 * 8),
    ]


class CsNodeInfo(Structure):
    _fields_ = [
        ("state", c_int),
        ("node", c_uint16),
        ("last_heard", c_int64),
        ("reserved", c_uint64 * 8),
    ]


# Each function's result type, and then those of its arguments.
PROTOTYPES: dict[str, list[Any]] = {
    "cs_begin": [c_int, c_char_p],
    "cs_end": [c_int],
    "cs_connect": [c_int, c_uint32, POINTER(CsAddress), c_int64],
    "cs_disconnect": [c_int, c_uint32, c_int64],
    "cs_transmit": [c_int, c_uint32, c_char_p, c_size_t, c_int64],
    "cs_await": [c_int, c_uint32, POINTER(CsMessage), c_int64],
    "cs_awaitl": [c_int, POINTER(c_uint32), c_size_t, POINTER(CsMessage), c_int64],
    "cs_transmitf": [c_int, c_uint32, c_char_p, c_int64],
    "cs_awaitf": [c_int, c_uint32, c_char_p, c_int64],
    "cs_informc": [c_int, c_uint32, POINTER(CsConnectionInfo)],
    "cs_informn": [c_int, c_uint16, POINTER(CsNodeInfo)],
    "cs_next_event": [c_int, POINTER(CsEvent), c_int64],
    "cs_reject": [c_int, POINTER(CsEvent)],
    "cs_send": [c_int, POINTER(CsAddress), c_char_p, c_size_t],
    "cs_receive": [c_int, POINTER(CsAddress), POINTER(CsMessage), c_int64],
    "cs_new_cno": [c_uint32],
    "cs_spawn": [c_int, c_uint16, c_char_p, POINTER(c_char_p)],
    "cs_message_clear": [None, POINTER(CsMessage)],
    "cs_self": [CsAddress],
    "cs_now": [c_int64],
    "cs_sleep": [None, c_int64],
    "cs_is_live": [c_int],
    "cs_random": [c_uint64],
    "cs_node_dir": [c_char_p],
    "cs_log": [None, c_char_p],
    "cs_note": [None, c_char_p, c_char_p],
    "cs_label": [None, c_char_p],
    "cs_records_labels": [c_int],
    "cs_metric": [None, c_char_p, c_double],
    "cs_inject": [c_int, c_char_p],
    "cs_strerror": [c_char_p, c_int],
    "cs_fail": [None, c_char_p, c_int, c_char_p],
    "cs_agree": [None, c_char_p, c_uint64, c_char_p],
    "cs_sometimes": [None, c_char_p, c_int],
    "cs_history_read": [c_uint64, c_char_p],
    "cs_history_write": [c_uint64, c_char_p, c_char_p],
    "cs_history_append": [c_uint64, c_char_p, c_char_p],
    "cs_history_cas": [c_uint64, c_char_p, c_char_p, c_char_p],
    "cs_history_ok": [None, c_uint64, c_char_p],
    "cs_history_fail": [None, c_uint64],
}

_library = CDLL(str(Path(__file__).with_name("libporel-cs.so.0")), use_errno=True)


def declare_sites() -> None:
    """Tells the run of each sometimes() in the modules that are new since the last call."""
    for description in _sites.find_new():
        _call("cs_sometimes", os.fsencode(f"python: {description}"), False)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not stream.closed:
            stream.flush()


def call(name: str, *arguments: Any) -> Any:
    declare_sites()
    return _call(name, *arguments)


def _call(name: str, *arguments: Any) -> Any:
    """Calls a function of the library.  Any call may let another process run, so what this one
    has printed goes out first."""
    function = getattr(_library, name)
    if function.argtypes is None:
        function.restype, *function.argtypes = PROTOTYPES[name]
    flush_output()
    return function(*arguments)


# A simulated program may end, or be killed, before its first call.
if "POREL_MAILBOX" in os.environ:
    declare_sites()
