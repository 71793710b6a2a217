"""The leak fuzzer: generated kernel-mode programs, judged by non-interference."""
