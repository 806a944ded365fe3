"""What a context remembers. The calls that change it are in `commands`."""
