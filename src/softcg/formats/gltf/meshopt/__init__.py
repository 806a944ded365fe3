"""A decoder for EXT_meshopt_compression and KHR_meshopt_compression, from the appendices of the latter."""
