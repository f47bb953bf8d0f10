"""Measuring results against labels."""
