"""Groups become jobs, each with its resources, partition and cost. No I/O."""
