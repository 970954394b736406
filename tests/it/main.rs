//! Tests of the built binary and the public library, with one file for each behaviour.

mod audit_logs;
mod check;
mod command_line;
mod csv_traces;
mod documents;
mod import;
mod init;
mod other_recordings;
mod overrides;
mod queueing;
mod recordings;
mod reference;
mod report;
mod result_files;
mod safe_files;
mod scenario_errors;
mod scenario_files;
mod schema;
mod shards;
mod size;
mod support;
mod synthetic;
mod variants;
mod what_if;
