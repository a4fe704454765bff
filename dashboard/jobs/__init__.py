"""The one table of background work: `queueing` puts jobs in, and `claims` hands them to workers."""
