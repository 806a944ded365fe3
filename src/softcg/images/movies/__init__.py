"""Pictures in sequence as GIF, WebP or MP4. Each is encoded as it arrives, so memory stays level."""
