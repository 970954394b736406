//! The `quotasim` command.

fn main() {}
