"""The requests and answers of each feature, under the name of its folder in `engine`."""
