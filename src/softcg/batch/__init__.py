"""Many models to labelled views: what to render, the folder that holds the result, and the workers that fill it."""
