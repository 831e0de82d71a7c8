"""Compares accede with other ways to coordinate workers. docs/evaluation.md gives the method."""
