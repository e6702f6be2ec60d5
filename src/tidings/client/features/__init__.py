"""The client's methods, under the name of each feature's folder in `engine`."""
