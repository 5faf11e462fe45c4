"""The unit that is read, checked and reported on."""

from msgspec import Struct


class Scope(Struct, frozen=True, kw_only=True):
    """One account and region, or one template or Terraform configuration."""

    account: str | None = None
    region: str | None = None
    source: str | None = None
    language: str | None = None  # Of a source: sam, sam-json, terraform, serverless or pulumi.

    @property
    def key(self) -> str:
        return self.source or f"{self.account}/{self.region}"
