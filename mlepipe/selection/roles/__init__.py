"""What a table says about its values: which columns are samples, and which serve another."""
