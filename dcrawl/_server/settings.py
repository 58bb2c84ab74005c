"""What a server is started with."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    redis_url: str = field(repr=False)
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    public_only: bool = False
