//! The file that gets one line of JSON for each decision about a call.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use rustix::fs::{Mode, OFlags};
use serde_json::json;

use super::session::Decision;
use crate::report::console::log;
use crate::report::escape;
use crate::text::words::shorten;

pub struct Audit {
    pub path: PathBuf,
    pub server: String,
}

impl Audit {
    /// Whether the line was written. The file is opened for each, so it may be rotated, and
    /// several guards may share it.
    pub fn append(&self, decision: &Decision) -> bool {
        let line = json!({
            "time": format!("{:.3}", jiff::Timestamp::now()),
            "server": self.server,
            "tool": shorten(decision.tool, 200),
            "decision": decision.verdict,
            "reason": decision.reason,
            "consent": decision.channel,
        });
        let line = escape::json(&line.to_string());
        let written = self
            .open()
            .and_then(|mut file| file.write_all(line.as_bytes()));
        if let Err(error) = &written {
            log(
                "error",
                &format!("cannot write {}: {error}", self.path.display()),
            );
        }
        written.is_ok()
    }

    /// A link is not followed, since one in the repository could lead to a shell's start-up file.
    fn open(&self) -> std::io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE;
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(&self.path, flags, Mode::RUSR | Mode::WUSR)?.into())
    }
}
