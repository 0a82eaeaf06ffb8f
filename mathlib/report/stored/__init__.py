"""Reports as JSON: writing them, and reading those of any release."""
