"""Speed beside the fastest peers, measured in the same run. See docs/benchmarks.md."""
