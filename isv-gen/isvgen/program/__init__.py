"""Which system calls a program can make, from its machine code and that of its libraries."""
