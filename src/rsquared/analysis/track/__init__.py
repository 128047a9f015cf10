"""How much of an asset's movement is its index?

A run goes through these files in order. Before them, `options/track.py` checks the options and `sources/prices` reads
the files. `core/markets` has the arithmetic.

    roles.py       decides which series is an asset, an index or a rate, with lookup.py
    corrections/   puts right what downloads get wrong: dates, prices, currency and periods
    sample.py      sets the returns side by side, on the shared days that closes.py finds
    fits.py        fits the index, the factors, the styles or the trend
    performance.py adds returns, capture and the cost of the fee
    notes.py       words what was corrected or noticed

screen.py runs the last five for each asset in turn, and is the place to start reading.
"""
