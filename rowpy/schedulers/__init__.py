"""Scripts become job ids, and job ids become states. It knows no actions."""
