"""3DS files, through the Open Asset Import Library."""
