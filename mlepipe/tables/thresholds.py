"""The numbers that the finder's rules depend on. `tests/tables/test_thresholds.py` holds each.

Beyond these, the rules compare only with none, one, a half and a double.
"""

# Evidence is weighed in decimal digits: one sign makes its role ten times as likely.
SIGN = 1.0
DOUBT = 2.0  # from here a row is ambiguous, and results that depend on it are withheld
SURE = 3.0  # from here it is left out

# Sums
AGREEING_SHARE = 0.25  # of a row's numbers, that must be sums; the others may be rates
LEAST_STEPS = 10  # units of its last digit; below that, a sum needs a label or lacking cells
ROUNDED_STEPS = 300  # a sum may be off by rounding if it is this many units of its last digit
HIDDEN_SHARE = 0.15  # of a parent, that its children may fall short by
PARENT_EXCESS = 0.5  # by which such a parent must exceed its largest child

# Labels
LONGEST_LABEL = 60  # characters
SUMMARY_SHARE = 0.25  # of a table's rows; more than this are a category, not summaries
KNOWN_COUNTRIES = 3  # make a list of countries
SHORTEST_LIST = 12  # rows, among which "World" or a lone number stands out

# The end of a table
FAR_BELOW = 10  # blank rows, after which numbers unlike the table's are not part of it
MOST_STRAYS = 3  # lone numbers under a table
STRAY_ROOM = 0.25  # of a column's range, by which a number may lie outside it and still fit in
BROKEN_SHARE = 0.1  # of a CSV file's rows; with more that are too long, none is trusted
NOTE_LENGTH = 15  # characters, by which a note exceeds twice the longest label

# Headers and regions
MOST_HEADER_ROWS = 12
TALL_HEADER = 4  # rows; of more, the first and the last may do for a name
WIDEST_SPACER = 3  # blank columns within a table
FEWEST_ROWS = 3  # that make a table, a group or a pattern
WIDE = 3  # cells, from which a row is more than a name and its value
LONGEST_SETTINGS = 30  # rows of a name and a value; more are a table
ALIGNED_SHARE = 0.8  # of the rows on one side of a spacer, that must go on across it
RAGGED_SHARE = 0.1  # of a table's rows, by which the part beyond a spacer may end early
FEWEST_COUNTED = 6  # numbers 1, 2, 3 … across a row that make it a header anywhere
YEARS = range(1800, 2101)

# Columns
DATE_SHARE = 0.25  # of a column's values; with more dates, its numbers are dates without a format
FEW_DISTINCT = 5  # numbers among words, which are then codes like the words
MOST_CATEGORIES = 50  # labels whose spellings are merged
SLIP_RATIO = 100  # by which a 1,234 exceeds all other values, if its comma is a slip
PERCENT_RATIO = 10  # by which a bare number exceeds the percentages, if it lacks its sign
LEFT_OUT_BIAS = 0.1  # times √n: the cells like "12 kg" whose loss hardly moves an estimate

# These only cap the work.
SAMPLE_ROWS = 200  # that show what a table's rows are like
NEIGHBOURS = 20  # rows on either side that a row is compared with
TAIL_ROWS = 50  # among which the end of a table is looked for
REACH = 100  # rows added up beside each row; longer spans are found from their marks
FAR_REACH = 4000  # marks and runs added up beside each mark
MARKED_AT_ENDS = 3
MATCHES_A_ROW = 4
LABEL_COLUMNS = 4
SUMMED_COLUMNS = 40
LOOSELY_SUMMED = 3  # columns in which inexact parents are looked for
MOST_PASSES = 8  # each finds one more level of a hierarchy
DEEPEST_SPLIT = 6  # of a sheet into regions, across and down in turn
