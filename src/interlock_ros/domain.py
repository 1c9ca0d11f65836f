"""A DDS domain that a simulated run has to itself, on loopback and shared memory only."""

import fcntl
import os
import random
import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import interlock
from interlock.errors import InputError

PROFILE = Path(interlock.__file__).parent / "shipped" / "config" / "confined.xml"
SHARED_MEMORY = Path("/dev/shm")
# Higher domains have ports among those that Linux hands out at random.
DOMAINS = range(1, 101)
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
        with suppress(OSError), ExitStack() as stack:
            lock = SHARED_MEMORY / f"{name}_el"
            with suppress(FileNotFoundError):
                fcntl.flock(stack.enter_context(lock.open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
            for file in (name, f"sem.{name}_mutex", lock.name):
                (SHARED_MEMORY / file).unlink(missing_ok=True)


def _domain_of(port: int) -> int:
    """RTPS gives each domain 250 ports, from 7400."""
    return (port - 7400) // 250


def _udp_ports() -> list[int]:
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("udp*"))
    return [int(port, 16) for port in re.findall(r"^ *\d+: \w+:(\w+)", tables, re.MULTILINE)]


def _memory_ports() -> dict[str, int]:
    names = " ".join(path.name for path in SHARED_MEMORY.iterdir())
    return {name: int(port) for name, port in re.findall(r"(fast(?:dds|rtps)_port(\d+))", names)}
