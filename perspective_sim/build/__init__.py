"""Recipes for everything that is built or fetched. Each result lands in the cache."""
