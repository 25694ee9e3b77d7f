"""The message tree, and the prompt that a branch of it makes."""
