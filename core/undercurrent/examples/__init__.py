"""What opens in one click: a simulated trial, and example networks."""

TRIAL_SCORES = ("EASI", "SCORAD", "oSCORAD", "POEM")
