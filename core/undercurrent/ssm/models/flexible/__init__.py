"""The `flexible` model: a shared course, personal departures from it, and a learned scale."""

from undercurrent.ssm.models.flexible.forecast import Flexible

__all__ = ["Flexible"]
