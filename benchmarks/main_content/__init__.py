"""Trains the model that finds main content, and scores it on labelled pages."""
