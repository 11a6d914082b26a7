"""The workloads on other loaders. compare.py runs each module by itself."""
