"""The process that decodes uploads and runs the network."""
