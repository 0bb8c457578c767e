"""A matmul's schedules. `sharing` deals the output to cores, `plan` sizes blocks, the rest write kernels."""
