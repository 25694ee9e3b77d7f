"""The door for editors that speak the Agent Client Protocol. docs/acp.md describes it."""
