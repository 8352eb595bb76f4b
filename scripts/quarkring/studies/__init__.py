"""The figures and tables of both papers, and the claims that they test."""
