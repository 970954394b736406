//! Tests of the built binary and the public library, with one file for each behaviour.

mod init;
mod overrides;
mod scenario_errors;
mod scenario_files;
mod support;
mod synthetic;
mod check;
mod command_line;
mod reference;
mod result_files;
mod safe_files;
mod shards;
mod size;
mod variants;
