"""What the results sheet, the summary and the terminal say."""
