"""The typed, serialisable values that cross layers. Nothing here does any work."""
