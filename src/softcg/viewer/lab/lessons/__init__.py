"""The lessons, a few to a file. In their text, `backquotes` mark code, *stars* a new term, and a blank line a break."""
