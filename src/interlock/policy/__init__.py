"""Between a policy and the kernel: its contract, its actions as joint rows, and what it sees."""
