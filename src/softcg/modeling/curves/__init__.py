"""Curves. Every kind is a NURBS, so they share one evaluator."""
