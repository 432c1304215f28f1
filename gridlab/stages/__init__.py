"""The stages of a scan. Each reads the store, calls the library, and writes to the store."""
