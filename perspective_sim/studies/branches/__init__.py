"""The indirect branches and returns of a booted kernel, and how each is hardened."""
