"""What a user gets back: fits, intervals, tests of fit, plots and tables."""
