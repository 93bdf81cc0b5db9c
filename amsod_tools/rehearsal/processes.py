"""Starts the node and cameras as separate processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from amsod_ros.transport import PROFILE_VARIABLES, PROFILES
from msn_core import AmsodError

_DOMAINS = range(60, 100)


@cache
def _claim_domain() -> tuple[int, socket.socket]:
    """A domain is ours while we hold the TCP twin of its first UDP port, which DDS itself has no use for."""
    claim = socket.socket()
    for step in range(len(_DOMAINS)):
        domain = _DOMAINS[(os.getpid() + step) % len(_DOMAINS)]
        with suppress(OSError):
            claim.bind(("127.0.0.1", 7400 + 250 * domain))
            return domain, claim
    raise AmsodError(f"none of the ROS domains {_DOMAINS[0]} to {_DOMAINS[-1]} is free on loopback")


def isolate() -> None:
    """Keep this process and its children on loopback, away from any robot's domain and from other rehearsals."""
    os.environ.update(ROS_DOMAIN_ID=str(_claim_domain()[0]), ROS_STATIC_PEERS="")
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update({"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})


class Process:
    """A Python module run as a child, with its output in a file."""

    def __init__(self, module: str, arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._output = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        # Our own transport settings are not handed down: the node sets its own, and cameras stay stock.
        inherited = {
            k: v for k, v in os.environ.items() if k not in PROFILE_VARIABLES or not v.startswith(str(PROFILES))
        }
        self.child = subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            stdout=self._output,
            stderr=subprocess.STDOUT,
            env={**inherited, **(environment or {})},
        )

    @property
    def log(self) -> str:
        return Path(self._output.name).read_text(errors="replace")

    def stop(self) -> None:
        self.child.send_signal(signal.SIGINT)
        try:
            self.child.wait(5)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()
        self._output.close()


def start_node(
    parameters: Mapping[str, Any],
    *arguments: str,
    environment: Mapping[str, str] | None = None,
    program: Sequence[str] = ("amsod_ros",),
) -> Process:
    """`program` is a module and its first arguments."""
    options = [part for name, value in parameters.items() for part in ("-p", f"{name}:={json.dumps(value)}")]
    return Process(program[0], [*program[1:], "--ros-args", *options, *arguments], environment)


def start_replay(folders: Mapping[str, Path], *arguments: str) -> Process:
    options = [part for name, folder in folders.items() for part in (f"--{name}", str(folder))]
    return Process("amsod_tools.cli", ["replay", *options, *arguments])


@contextmanager
def running(process: Process) -> Iterator[Process]:
    """Stop a process on the way out. If it ended by itself, its last words explain the failure."""
    try:
        yield process
    except AmsodError as error:
        if process.child.poll() is None:
            raise
        raise AmsodError(f"{error}: {process.log.strip().rpartition(chr(10))[2]}") from None
    finally:
        process.stop()
