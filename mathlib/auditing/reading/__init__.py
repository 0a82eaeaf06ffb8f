"""From a kernel's syntax tree to the expressions in it that are worth judging."""
