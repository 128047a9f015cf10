"""From price files and frames, in whatever layout, to named series of prices or returns.

    loading.py      opens what the user passed, with many_files.py for a large screen
    dated_table.py  reads one file as dated rows, with price_dates.py
    layouts.py      finds its series, by what headings.py knows of vendors' words
    histories.py    gives each series one value a day
    series.py       reads those values in the unit that units.py guesses, and padding.py trims them

holdings.py reads the other kind of file: a portfolio's positions.
"""
