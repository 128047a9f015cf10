"""What a report gains when it leaves the terminal: a sentence and a table for a paper, and its methods."""
