"""What arrives: checking, filing, storing and correcting it. Start at ingest.py."""
