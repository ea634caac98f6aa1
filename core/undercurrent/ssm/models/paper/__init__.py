"""The `paper` model, of Hurault et al. (2022)."""

from undercurrent.ssm.models.paper.forecast import Paper

__all__ = ["Paper"]
