"""The unit that is read, checked and reported on."""

from msgspec import Struct


class Scope(Struct, frozen=True, kw_only=True):
    """One account and region, or one template or Terraform configuration."""

    account: str | None = None
    region: str | None = None
    source: str | None = None
    language: str | None = None  # Of a source: sam, sam-json, terraform, serverless, pulumi, toml, json or yaml.
    provider: str | None = None  # None is AWS.

    @property
    def key(self) -> str:
        if self.provider and self.language in ("terraform", "pulumi"):  # One root may hold several platforms.
            return f"{self.source} ({self.provider})"
        return self.source or f"{self.account}/{self.region}"
