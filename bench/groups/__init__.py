"""The benchmark's groups of cases, each with a `cases()`, and what they share."""
