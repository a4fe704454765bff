"""Model versions, the active one, and the jobs that train and compare them."""
