"""The loop: ask the model, use a tool, or wait for the person."""
