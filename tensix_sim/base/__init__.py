"""Locations, findings, exceptions and safe file writes."""
