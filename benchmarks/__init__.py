"""Speed and memory measurements, as described in docs/architecture/performance.md."""
