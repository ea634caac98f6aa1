"""The `flexible` model: a shared course, personal departures from it, and a learned scale."""
