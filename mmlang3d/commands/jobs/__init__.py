"""The longer work of a tool, which is imported only once its flags are known to be right."""
