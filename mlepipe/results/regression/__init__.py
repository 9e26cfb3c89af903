"""What a user gets back from a regression."""
