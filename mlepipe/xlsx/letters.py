"""The letters that name a column of a sheet."""


def column_letters(column: int) -> str:
    """A for column 0, AA for column 26."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return letters


def column_number(letters: str) -> int:
    """1 for A, 27 for AA."""
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters.upper())))
