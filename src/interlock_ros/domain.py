"""A DDS domain that a simulated run has to itself, on loopback and shared memory only."""

import fcntl
import os
import random
import re
import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import interlock
from interlock.errors import InputError

PROFILE = Path(interlock.__file__).parent / "shipped" / "config" / "confined.xml"
SHARED_MEMORY = Path("/dev/shm")
# Higher domains have ports among those that Linux hands out at random.
DOMAINS = range(1, 101)
_OPENING = 0.1
"""Seconds in which Fast DDS locks a port that it has made."""
# Each of these would open a way out of the domain, or shut Interlock's own processes out.
_UNSET = (
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_ENABLE",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)


def claim() -> tuple[int, socket.socket]:
    """Return a domain that nothing on this machine uses, and the claim on it.

    The claim is a name that the kernel frees when its last holder ends. It never listens.
    """
    taken = {_domain_of(port) for port in (*_udp_ports(), *_memory_ports().values())}
    own = os.environ.get("ROS_DOMAIN_ID")
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        if domain in taken or str(domain) == own:
            continue
        holder = socket.socket(socket.AF_UNIX)
        try:
            holder.bind(f"\0interlock-domain-{domain}")
        except OSError:
            holder.close()
        else:
            return domain, holder
    raise OSError(f"all {len(DOMAINS)} ROS domains are in use on this machine")


def users(environment: Mapping[str, str]) -> int:
    """The domain that the user's settings give."""
    text = environment.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > 232:
        raise InputError(f"ROS_DOMAIN_ID should be from 0 to 232, not {text!r}")
    return int(text)


def confined(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """`environment`, changed so that a ROS process stays within `domain`."""
    # Jazzy knows only the variable's old name, and Kilted warns about it.
    vendor = "FASTRTPS" if environment.get("ROS_DISTRO") == "jazzy" else "FASTDDS"
    return {name: value for name, value in environment.items() if name not in _UNSET} | {
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # Any other value adds a transport that binds every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        f"{vendor}_DEFAULT_PROFILES_FILE": str(PROFILE),
        "RMW_FASTRTPS_USE_QOS_FROM_XML": "1",
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def own_segments() -> list[str]:
    """The names of the shared-memory segments and ports that Fast DDS holds for this process."""
    names = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if found := re.fullmatch(r"/dev/shm/(fast(dds|rtps)_\w+)_el", str(link.readlink())):
                names.append(found[1])
    return names


def ports_of(domain: int) -> list[str]:
    """The names of a domain's shared-memory ports. A claimed domain began with none."""
    return [name for name, port in _memory_ports().items() if _domain_of(port) == domain]


def remove_segments(names: Iterable[str]) -> None:
    """Remove those segments and ports that no live process has locked, as Fast DDS would have."""
    for name in names:
        files = [SHARED_MEMORY / file for file in (name, f"sem.{name}_mutex", f"{name}_el")]
        if not any(map(Path.exists, files)):
            continue
        if not files[-1].exists():
            # Ports from 7000 serve every domain. A run that is opening this one locks it next.
            time.sleep(_OPENING)
        with suppress(OSError), ExitStack() as stack:
            with suppress(FileNotFoundError):
                fcntl.flock(stack.enter_context(files[-1].open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
            for file in files:
                file.unlink(missing_ok=True)


@contextmanager
def shunning(ports: Iterable[str]) -> Iterator[None]:
    """Make Fast DDS take other ports than these, inside the block.

    If a listener is killed between two messages, its senders never notice. They keep the old
    memory, so whoever took its port next would hear nothing from them.
    """
    with ExitStack() as stack:
        for name in ports:
            with suppress(OSError):
                lock = stack.enter_context((SHARED_MEMORY / f"{name}_el").open())
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield


def _domain_of(port: int) -> int:
    """RTPS gives each domain 250 ports, from 7400."""
    return (port - 7400) // 250


def _udp_ports() -> list[int]:
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("udp*"))
    return [int(port, 16) for port in re.findall(r"^ *\d+: \w+:(\w+)", tables, re.MULTILINE)]


def _memory_ports() -> dict[str, int]:
    names = " ".join(path.name for path in SHARED_MEMORY.iterdir())
    return {name: int(port) for name, port in re.findall(r"(fast(?:dds|rtps)_port(\d+))", names)}
