"""`softcg lab`: lessons on the pipeline, in which the code that is shown is the code that draws the picture."""
