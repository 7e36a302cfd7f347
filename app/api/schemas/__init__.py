"""What requests and replies hold. Each field's description is shown on the OpenAPI page."""
