"""The exit codes of the `doorward` command, other than 0."""

CHECK_FAILED = 1
BAD_INPUT = 2
