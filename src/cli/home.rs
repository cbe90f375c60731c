//! Without `HOME`, libraries ask the C library for the user's home. A static glibc may then load a
//! plugin of the system's, and crash. Safe Rust can set a variable only for a new program.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::http::IS_STATIC_GLIBC;

const STAND_IN: &str = "/";

pub fn restart_if_missing() {
    if needs_restart(IS_STATIC_GLIBC, std::env::var_os("HOME").as_deref())
        && let Ok(program) = std::env::current_exe()
    {
        // This returns only if it fails, and most runs then do well enough without.
        let _ = Command::new(program)
            .args(std::env::args_os().skip(1))
            .env("HOME", STAND_IN)
            .exec();
    }
}

fn needs_restart(is_static_glibc: bool, home: Option<&OsStr>) -> bool {
    is_static_glibc && home.is_none_or(OsStr::is_empty)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_static_glibc_with_no_home_restarts_and_only_once() {
        for (home, expected) in [
            (None, true),
            (Some(""), true),
            (Some("/home/ci"), false),
            (Some(STAND_IN), false),
        ] {
            let home = home.map(OsStr::new);
            assert_eq!(needs_restart(true, home), expected, "{home:?}");
            assert!(!needs_restart(false, home), "{home:?}");
        }
    }
}
