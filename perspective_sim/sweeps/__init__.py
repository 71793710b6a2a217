"""Many experiments from one file: points -> runs -> an executor -> the store -> results."""
