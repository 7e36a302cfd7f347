"""The Coursecast application: command line, HTTP service, database and importer."""
