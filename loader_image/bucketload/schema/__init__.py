"""Column names, logical types, and the rules that turn a file's cells into typed values. It knows no destination."""
