"""What the results sheet holds and where, apart from any file format."""
