"""The default noise: test that it is even and independent, and allow for what is found."""
