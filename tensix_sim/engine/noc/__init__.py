"""Links and DRAM banks."""
