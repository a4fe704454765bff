"""How the queues and processes are doing, as a page and as metrics."""
