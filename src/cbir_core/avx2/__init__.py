"""The kernels as built for x86-64 with AVX2. Importing one on an older CPU crashes the process."""
