"""Track what sends measurements unattended, and how it is doing."""
