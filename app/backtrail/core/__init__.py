"""The typed commands that every door sends, and the socket that carries them between processes.

`commands.Core` has them all, and `link.Link` reaches the process that owns a folder. Importing
these loads nothing of the project, so a command that joins another process starts quickly.
"""
