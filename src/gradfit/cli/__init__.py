"""The command line. It parses arguments and calls the library, which loads only once a command runs."""
