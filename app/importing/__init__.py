"""From a registrar's export to stored rows."""
