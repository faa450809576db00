"""The kernels as built for any CPU of the platform: NEON on arm64, portable C elsewhere."""
