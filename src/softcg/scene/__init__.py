"""Nodes, cameras, lights and materials: what is to be drawn."""
