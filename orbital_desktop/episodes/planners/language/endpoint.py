"""Where an OpenAI-compatible server is, and which key it may be sent."""

import os
import re
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from orbital_desktop.errors import InputError
from orbital_desktop.schema import Checked, fault

OPENAI = "https://api.openai.com/v1"
ADDRESS_VARIABLE, KEY_VARIABLE = "OPENAI_BASE_URL", "OPENAI_API_KEY"


class Endpoint(NamedTuple):
    address: str
    key: str | None

    @property
    def host(self) -> str:
        """All that a message says of the address, whose other parts may be secret."""
        return urlsplit(self.address).netloc.rpartition("@")[2]


class EndpointSettings(Checked):
    base_url: str | None = None
    api_key: Annotated[str | None, Field(repr=False)] = None

    # Both checks come before pydantic's own, whose messages would quote the value.
    @field_validator("base_url", mode="before")
    @classmethod
    def _check_address(cls, address: object) -> object:
        if address not in (None, "") and not _is_address(address):
            raise fault("", "should be an address such as http://127.0.0.1:8080/v1")
        return address or None

    @field_validator("api_key", mode="before")
    @classmethod
    def _check_key(cls, key: object) -> object:
        if key is not None and not (isinstance(key, str) and re.fullmatch("[!-~]*", key)):
            raise fault("", "should be text without spaces or accents; copy the key again")
        return key or None

    def endpoint(self) -> Endpoint:
        """The environment's address comes first. A saved key goes to the saved address alone."""
        address, key = self.base_url or OPENAI, self.api_key
        outside = _from_environment("base_url", ADDRESS_VARIABLE)
        if outside and outside.rstrip("/") != address.rstrip("/"):
            address, key = outside, None
        endpoint = Endpoint(address, key or _from_environment("api_key", KEY_VARIABLE))
        if not endpoint.key and urlsplit(address).hostname not in ("localhost", "127.0.0.1", "::1"):
            raise InputError(
                f"There is no key for {endpoint.host}. Set {KEY_VARIABLE}, or openai.api_key in "
                f"your settings (any text, if the server needs none). For a server on this "
                f"computer, set {ADDRESS_VARIABLE} or openai.base_url instead."
            )
        return endpoint


def _from_environment(name: str, variable: str) -> str | None:
    checked = EndpointSettings.parse({name: os.environ.get(variable, "").strip()}, variable)
    value: str | None = getattr(checked, name)
    return value


def _is_address(address: object) -> bool:
    if not isinstance(address, str) or not re.fullmatch("[!-~]+", address):
        return False
    try:
        parts = urlsplit(address)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
