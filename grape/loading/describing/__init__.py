"""The rules that all formats share for telling what an input is, and what each of its columns means."""
