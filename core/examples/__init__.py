"""What opens in one click: a simulated trial, and example networks."""
