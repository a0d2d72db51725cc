"""A failure to report to the kernel's author."""

from typing import Any

Position = tuple[str, int]
"""A file relative to the manifest, and a line in it."""


class MistakeError(Exception):
    """Without a position it lies in the manifest, at the kernel's `key`."""

    def __init__(self, message: str, position: Position | None = None, key: str = "") -> None:
        super().__init__(message)
        self.position = position
        self.key = key
        self.variant: dict[str, Any] | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "message": str(self),
            "position": self.position,
            "key": self.key,
            "variant": self.variant,
        }
