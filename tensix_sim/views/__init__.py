"""What people look at. Every view reads a trace, or the result of a study."""
