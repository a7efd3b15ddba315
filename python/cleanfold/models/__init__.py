"""Rebuilds a fold's trained network in PyTorch."""
