"""Builds the query: normalises keys, aggregates and looks up. All tuning lives here."""
