"""The SFPU's functions, one entry each. The kernel API's calls, inits and checks are made from these."""
