"""The shipped models. They have terms of their own: see TERMS.md."""
