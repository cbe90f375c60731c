//! Lines in and out of pipes. Neither direction ever blocks the other.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::thread::{self, JoinHandle};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::message::{Frame, MOST_BYTES};

const CHUNK_BYTES: usize = 64 << 10;
/// How much is kept of each end of a line that is too long, to find its id in.
const END_BYTES: usize = 1024;
/// With more than this waiting to be written, whoever causes it is not read from.
const FULL_BYTES: usize = 4 << 20;

pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    is_too_long: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(CHUNK_BYTES, reader),
            line: Vec::new(),
            is_too_long: false,
        }
    }

    /// `None` at the end. It may be cancelled and called again.
    pub async fn next(&mut self) -> Option<Frame> {
        loop {
            let available = self.reader.fill_buf().await.unwrap_or_default();
            let end = memchr::memchr(b'\n', available);
            let taken = end.map_or(available.len(), |end| end + 1);
            self.line.extend_from_slice(&available[..taken]);
            self.reader.consume(taken);
            self.is_too_long |= self.line.len() > MOST_BYTES;
            if self.is_too_long {
                self.line.drain(END_BYTES..self.line.len() - END_BYTES);
            }
            if end.is_none() && taken > 0 {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            return match std::mem::take(&mut self.is_too_long) {
                true => Some(Frame::Ends(line)),
                false => (!line.is_empty()).then_some(Frame::Whole(line)),
            };
        }
    }
}

pub struct Outbox<W> {
    writer: W,
    bytes: VecDeque<u8>,
}

impl<W: AsyncWrite + Unpin> Outbox<W> {
    pub fn new(writer: W) -> Self {
        let bytes = VecDeque::new();
        Self { writer, bytes }
    }

    /// In JSON a line break is only a blank, but a reader of lines would take what follows it for
    /// a message of its own. Python's takes a carriage return for one too.
    pub fn push(&mut self, message: &str) {
        if memchr::memchr2(b'\r', b'\n', message.as_bytes()).is_some() {
            return self.push(&message.replace(['\r', '\n'], " "));
        }
        self.bytes.extend(message.as_bytes());
        self.bytes.push_back(b'\n');
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() > FULL_BYTES
    }

    /// It may be cancelled and called again. After an error nothing is left to write.
    pub async fn flush(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        while !self.is_empty() && outcome.is_ok() {
            let written = self.writer.write(self.bytes.as_slices().0).await;
            outcome = written.map(|count| drop(self.bytes.drain(..count)));
        }
        self.bytes.clear();
        self.bytes.shrink_to(FULL_BYTES / 4);
        outcome
    }
}

/// Clients give a pipe or a socket. Anything else, such as a file, cannot be waited on, and is
/// copied through a pipe by a thread.
pub fn stdin() -> io::Result<Receiver> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if can_be_awaited(&file)? {
        return Receiver::from_owned_fd_unchecked(without_blocking(file)?);
    }
    let (reader, mut writer) = io::pipe()?;
    thread::spawn(move || io::copy(&mut file, &mut writer));
    Receiver::from_owned_fd(reader.into())
}

/// The same for stdout, with the thread to wait for once the pipe is closed.
pub fn stdout() -> io::Result<(Sender, Option<JoinHandle<()>>)> {
    let mut file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if can_be_awaited(&file)? {
        return Ok((
            Sender::from_owned_fd_unchecked(without_blocking(file)?)?,
            None,
        ));
    }
    let (mut reader, writer) = io::pipe()?;
    let copier = thread::spawn(move || drop(io::copy(&mut reader, &mut file)));
    Ok((Sender::from_owned_fd(writer.into())?, Some(copier)))
}

fn can_be_awaited(file: &File) -> io::Result<bool> {
    let kind = file.metadata()?.file_type();
    Ok(kind.is_fifo() || kind.is_socket())
}

fn without_blocking(file: File) -> io::Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(file.into())
}
