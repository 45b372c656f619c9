"""A run for the morning after: one HTML file, or a summary in Markdown."""
