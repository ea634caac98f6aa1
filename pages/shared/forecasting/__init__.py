"""The parts of the Forecast pages."""
