"""Solids: closed surfaces that can be measured, cut and combined."""
