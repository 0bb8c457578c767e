"""Where the cycles went: accounts and events."""
