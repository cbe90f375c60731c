//! `flowpin guard`.

use anyhow::Result;

pub use crate::launch::guard::Arguments as Args;

pub fn run(args: &Args) -> Result<u8> {
    crate::guard::run(args).map(|()| 0)
}
