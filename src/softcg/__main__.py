"""`python -m softcg` is the `softcg` command."""

from softcg.cli import main

if __name__ == "__main__":
    main()
