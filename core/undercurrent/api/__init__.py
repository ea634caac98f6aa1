"""What `import undercurrent` offers. The command line and the dashboard's worker call it too.

Whatever is changed or left out of a table is logged as a warning, under the name `undercurrent`.
"""
