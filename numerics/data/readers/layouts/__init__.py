"""The long, wide and headerless layouts of a table, and the selection of one."""
