"""The options that say what to show of a fit."""

from dataclasses import dataclass, fields
from typing import Any

from gradfit.errors import InputError


@dataclass(frozen=True)
class Look:
    """What is None is chosen from the data, except that `band` is then left out."""

    band: str | None = "confidence"
    level: float = 0.95
    log_x: bool | None = None
    log_y: bool | None = None
    components: bool | None = None
    replicates: str = "points"

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Look":
        """From a picture's options, which lose those that it knows."""
        own = {field.name: options.pop(field.name) for field in fields(cls) if field.name in options}
        if own.get("band") not in ("confidence", "prediction", "none", None):
            raise InputError(f"band must be 'confidence', 'prediction' or None, not {own['band']!r}.")
        replicates = own.pop("replicates", None) or "points"
        if str(replicates).lower() not in ("points", "sd", "sem"):
            raise InputError(f"replicates must be 'points', 'sd' or 'sem', not {replicates!r}.")
        if own.get("band") == "none":
            own["band"] = None
        return cls(**own, replicates=replicates.lower())

    @property
    def averages(self) -> bool:
        return self.replicates != "points"
