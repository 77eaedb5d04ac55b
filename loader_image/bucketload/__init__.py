"""Load the files in an S3 path into a warehouse's table, exactly once. CONTRIBUTING.md has a map and a glossary."""
