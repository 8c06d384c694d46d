"""Serves MCP over streamable HTTP, behind a bearer token wherever other machines could reach it."""

import hmac
import socket
import sys
from typing import Any

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings

from deep_research.errors import ConfigError

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class SingleTokenVerifier:
    """Accepts one bearer token, and no other."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        if hmac.compare_digest(token.encode(), self._token):
            return AccessToken(token=token, client_id="owner", scopes=[])
        return None


def access(host: str, token: str | None) -> dict[str, Any]:
    """Return the server's arguments for authentication, or refuse a public host with no token."""
    if token:
        # The SDK wants an issuer, though nothing here issues tokens.
        unused = {"issuer_url": "http://localhost", "resource_server_url": None}
        return {
            "token_verifier": SingleTokenVerifier(token),
            "auth": AuthSettings.model_validate(unused),
        }
    if host not in LOOPBACK:
        raise ConfigError(
            f"Anyone who can reach {host} could spend your keys and read your reports. Set "
            "DEEP_RESEARCH_HTTP_TOKEN to a long secret for clients to send, or leave out --host."
        )
    return {}


def header_checks(token: str | None) -> TransportSecuritySettings:
    """Return the settings that refuse requests from other sites' pages.

    A proxy passes on its own name, so with a token any Host header is accepted.
    """
    local = [f"{name}{port}" for name in ("127.0.0.1", "localhost", "[::1]") for port in ("", ":*")]
    return TransportSecuritySettings(
        validate_host=not token,
        allowed_hosts=local,
        allowed_origins=[f"http://{address}" for address in local],
    )


def announce(host: str, port: int) -> None:
    """Say where the server will be, or why it can't be there."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise ConfigError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    address = f"[{host}]" if ":" in host else host
    print(f"Serving MCP at http://{address}:{port}/mcp", file=sys.stderr)
