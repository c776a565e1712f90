"""From fits to the options of a chart, and from gestures on the chart back to rows and ranges."""
