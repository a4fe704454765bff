"""Store each kind of thing that an import holds, and withdraw it again."""
