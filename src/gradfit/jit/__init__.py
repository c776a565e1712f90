"""What compiled code is written with: kernels, vectors, and elementary functions on them."""
