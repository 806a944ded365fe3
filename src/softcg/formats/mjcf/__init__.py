"""MuJoCo's models. Its own compiler reads the file."""
