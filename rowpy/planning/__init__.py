"""Stage 5: groups become jobs, each with its resources, partition and cost. No I/O."""
