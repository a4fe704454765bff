"""Write each kind of thing that an import brings, and withdraw it again."""
