"""Decides which addresses a page may be read from.

A search result is a stranger's link, and must not lead into the user's own machine or network.

A name may resolve to a fake-IP proxy's placeholder, but a URL may not spell one out. Of a name with
both public and private addresses, only the public ones are used, and behind a proxy it is refused.
"""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from deep_research.errors import ConfigError, UnreadableError
from deep_research.messages import Message
from deep_research.providers.timeouts import within

Address = IPv4Address | IPv6Address

SETTING = "DEEP_RESEARCH_PRIVATE_HOSTS"
# Proxies such as Clash answer every name with a placeholder from these, and route by the name.
FAKE_IP = (ip_network("198.18.0.0/15"), ip_network("2001:2::/48"))
# These are what such proxies answer for IPv6. Real local networks use them too.
UNIQUE_LOCAL = ip_network("fc00::/7")
NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# These are not public, though some versions of Python say that they are.
RESERVED = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")))
HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
ENDS_IN_NUMBER = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)$")
LOCAL_NAME = re.compile(r"^[^.]+$|\.(?:localhost|local|localdomain|internal|lan|home\.arpa)$")


class AddressGuard:
    def __init__(self, private_hosts: Sequence[str]) -> None:
        self._names: set[str] = set()
        self._ranges: list[IPv4Network | IPv6Network] = []
        for entry in private_hosts:
            try:
                self._ranges.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.add(_listed_name(entry))

    def addresses(self, host: str, timeout: float, *, proxied: bool = False) -> list[str]:
        """Return the host's allowed addresses. Connect only to these, and don't look it up again.

        The list is empty for a name that only the proxy can resolve. Raise UnreadableError for a
        private or unknown host, and TimeoutError when the look-up takes too long.
        """
        name = host.lower().rstrip(".")
        if (literal := _literal(name)) is not None:
            if not self._allows(literal):
                raise _refusal(name)
            return [str(literal)]
        if not HOST_NAME.fullmatch(name):
            raise UnreadableError(Message("unreadable_host_invalid"))
        try:
            found = _resolve(host, timeout)
        except OSError as error:
            if proxied:
                found = []
            elif isinstance(error, TimeoutError):
                raise
            else:
                raise UnreadableError(Message("unreadable_host_unknown")) from error
        if name not in self._names:
            found = self._usable(name, found, proxied)
        return [str(address) for address in found]

    def is_listed(self, host: str, addresses: Sequence[str]) -> bool:
        """Tell whether the user has listed the host as private, by its name or by an address."""
        return host.lower().rstrip(".") in self._names or any(
            self._in_ranges(ip_address(address)) for address in addresses
        )

    def is_on_intranet(self, host: str, timeout: float) -> bool:
        """Tell whether the host is listed as private. It is looked up only if ranges are listed."""
        if self.is_listed(host, ()):
            return True
        if not self._ranges:
            return False
        try:
            literal = _literal(host.lower().rstrip("."))
            found = _resolve(host, timeout) if literal is None else [literal]
        except TimeoutError:
            return True  # The page's own look-up may yet succeed.
        except (OSError, UnicodeError, UnreadableError):
            return False
        return any(map(self._in_ranges, found))

    def _in_ranges(self, address: Address) -> bool:
        return any(address in network or _unwrapped(address) in network for network in self._ranges)

    def _usable(self, name: str, found: list[Address], proxied: bool) -> list[Address]:
        placeholders = [x for x in found if any(x in network for network in FAKE_IP)]
        allowed = [x for x in found if x in placeholders or self._allows(x)]
        refused = [x for x in found if x not in allowed]
        # A proxy resolves the name itself. It would find `localhost` on its own machine, and
        # might choose any of the answers that are not placeholders.
        is_local = allowed == placeholders and LOCAL_NAME.search(name)
        are_fake = placeholders and all(x in UNIQUE_LOCAL for x in refused)
        if is_local or (refused and not allowed) or (refused and proxied and not are_fake):
            raise _refusal(name)
        return allowed

    def _allows(self, address: Address) -> bool:
        inner = _unwrapped(address)
        if self._in_ranges(address):
            return True
        if inner.version == 6 and inner not in GLOBAL_UNICAST:
            return False
        return inner.is_global and not inner.is_multicast and not any(inner in x for x in RESERVED)


def _refusal(host: str) -> UnreadableError:
    return UnreadableError(Message("unreadable_private", host=host, variable=SETTING))


def _listed_name(entry: str) -> str:
    with suppress(UnicodeError):
        name = entry.rstrip(".").encode("idna").decode().lower()
        if HOST_NAME.fullmatch(name) and not ENDS_IN_NUMBER.search(name):
            return name
    raise ConfigError(Message("setting_host_invalid", variable=SETTING, entry=repr(entry)))


def _literal(host: str) -> Address | None:
    """Return the address that the host spells, in any form that a resolver or a proxy accepts."""
    try:
        if ":" in host:
            return IPv6Address(host)
        return IPv4Address(socket.inet_aton(host)) if ENDS_IN_NUMBER.search(host) else None
    except (OSError, ValueError) as error:
        raise UnreadableError(Message("unreadable_host_invalid")) from error


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one only wraps, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _resolve(host: str, timeout: float) -> list[Address]:
    def look_up() -> list[Address]:
        rows = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(ip_address(row[4][0]) for row in rows))

    return within(timeout, look_up)
