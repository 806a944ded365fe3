"""Stanford's PLY: tables of named properties, as text or in binary."""
