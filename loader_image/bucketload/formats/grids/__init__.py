"""Rows of text under a header, as CSV files and sheets have them: titles, headers and footers."""
