"""Builds CUDA programs, and runs them with and without the shim."""
