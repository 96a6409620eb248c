"""Inference in worlds whose families are too large for tables: exact where that is quick, and else by sampling."""
