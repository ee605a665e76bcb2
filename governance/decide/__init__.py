"""Whether a call may run, and what may pass of its answer. Nothing here stores, sends or waits."""
