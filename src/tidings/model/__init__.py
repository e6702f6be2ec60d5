"""The structs of Tidings, its errors and its clock. Nothing here does I/O."""
