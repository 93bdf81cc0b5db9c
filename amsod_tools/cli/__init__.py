"""The `amsod` command. Each subcommand imports what is heavy or optional only when it runs."""
