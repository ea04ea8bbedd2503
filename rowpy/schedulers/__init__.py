"""Stage 7: scripts become job ids, and job ids become states. It knows no actions."""
