"""The parts of tools/gen_bindings.py. An emitter is a module whose `files()` gives text by path."""
