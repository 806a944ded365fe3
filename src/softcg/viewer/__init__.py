"""Pages for the browser and the notebook, on which softcg draws every picture."""
