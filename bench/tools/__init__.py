"""The programs that bench_tools.py compares: a folder for each problem, a file for each tool."""
