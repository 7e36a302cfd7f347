"""Thin routes, grouped as the OpenAPI page shows them."""
