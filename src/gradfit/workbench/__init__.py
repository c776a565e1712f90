"""The workbench in the browser. It holds no fitting logic, and calls the public library."""
