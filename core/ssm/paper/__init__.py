"""The `paper` model, of Hurault et al. (2022)."""
