"""Making models: the starter from simulation, and better ones from labelled patterns."""
