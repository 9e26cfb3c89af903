"""The forms in which users keep fits: written once, and read by every later release."""
