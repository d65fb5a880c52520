"""Seeded device programs and small edits to them, for comparing the cache with plain nvcc."""
