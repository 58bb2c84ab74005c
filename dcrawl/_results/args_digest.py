"""What a result keeps of a spider's args, which may be secrets: their names, and a slow hash."""

import functools
import hashlib
import secrets
from collections.abc import Iterable
from typing import Self

import msgspec

from dcrawl._model.options import Options

_ITERATIONS = 200_000


class ArgsDigest(msgspec.Struct, frozen=True):
    names: tuple[str, ...]
    salt: str
    digest: str

    @classmethod
    def of(cls, options: Options) -> Self | None:
        if not options.args:
            return None
        salt = _salt_for(options.args)
        return cls(tuple(options.args_by_name), salt, _digest(options.args, salt))


def flags_for(names: Iterable[str]) -> list[str]:
    """Return the words of a command line that gives these args, with dots for their values."""
    return [word for name in names for word in ("--arg", f"{name}=...")]


def has_same_args(earlier: ArgsDigest | None, options: Options) -> bool:
    if earlier is None:
        return not options.args
    return _digest(options.args, earlier.salt) == earlier.digest


@functools.lru_cache
def _salt_for(_args: tuple[str, ...]) -> str:
    """Return one salt for each set of args, since a run saves its metadata again and again."""
    return secrets.token_hex(16)


@functools.lru_cache
def _digest(args: tuple[str, ...], salt: str) -> str:
    text = msgspec.json.encode(args)
    return hashlib.pbkdf2_hmac("sha256", text, salt.encode(), _ITERATIONS).hex()
