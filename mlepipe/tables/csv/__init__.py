"""CSV files of any size: bytes to text, text to records, and records to one table's columns."""
