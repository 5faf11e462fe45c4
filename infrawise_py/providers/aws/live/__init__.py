"""Reading a live account, or a recording of one."""
