"""Every setting, each read from the `FEMAP_*` variable of its name."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path

from engine.errors import InputError
from engine.video.ticks import VideoLimits


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").lower().split())


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("it must be a whole number from zero up")
    return int(text)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not 0 < (number := kind(text)) < float("inf"):
            raise ValueError("it must be above zero")
        return number

    return parse


def _setting(default: Any, parse: Callable[[str], Any]) -> Any:
    return field(default=default, metadata={"parse": parse})


@dataclass(frozen=True)
class Settings:
    data_dir: Path = _setting(user_data_path("femap-lab", appauthor=False), _path)
    models_dir: Path | None = _setting(None, _path)
    database_url: str | None = _setting(None, str)
    broker_url: str | None = _setting(None, str)
    hosts: tuple[str, ...] = _setting((), _names)
    proxies: int = _setting(0, _count)
    max_recording_gb: float = _setting(10, _positive(float))
    max_recording_hours: float = _setting(4, _positive(float))
    max_frame_side: int = _setting(8192, _positive(int))
    max_calibration_frames: int = _setting(50_000, _positive(int))
    max_manifest_rows: int = _setting(100_000, _positive(int))

    @property
    def video_limits(self) -> VideoLimits:
        return VideoLimits(self.max_recording_hours * 3600, self.max_frame_side)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        values = {}
        for setting in fields(cls):
            variable = f"FEMAP_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                try:
                    values[setting.name] = setting.metadata["parse"](text)
                except ValueError as error:
                    raise InputError(f"{variable} cannot be “{text}”: {error}.") from error
        return cls(**values)


def settings() -> Settings:
    """Return the settings of the running app."""
    from flask import current_app  # commands that store nothing need no Flask

    found: Settings = current_app.config["SETTINGS"]
    return found
