//! The layer that encrypts a stream. Reading and writing both move the handshake on.

use crate::streams::Endpoint;
use meguru_tasks::Direction;
use rustls::Connection;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

pub struct Session {
    pub socket: Box<dyn Endpoint>,
    pub connection: Connection,
}

struct Socket<'a>(BorrowedFd<'a>);

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(self.0, buffer)?)
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(self.0, bytes)?)
    }

    fn write_vectored(&mut self, records: &[io::IoSlice]) -> io::Result<usize> {
        Ok(rustix::io::writev(self.0, records)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn cut_off() -> io::Error {
    io::Error::other("the connection was cut off before TLS had ended it")
}

impl Session {
    fn send_records(&mut self) -> io::Result<()> {
        while self.connection.wants_write() {
            self.connection.write_tls(&mut Socket(self.socket.as_fd()))?;
        }
        Ok(())
    }

    /// Gives 0 at the end of the socket.
    fn receive_records(&mut self) -> io::Result<usize> {
        let size = self.connection.read_tls(&mut Socket(self.socket.as_fd()))?;
        if let Err(error) = self.connection.process_new_packets() {
            // The alert that tells the other side why.
            _ = self.send_records();
            return Err(io::Error::other(error));
        }
        Ok(size)
    }

    fn shake_hands(&mut self) -> io::Result<()> {
        while self.connection.is_handshaking() {
            self.send_records()?;
            if self.receive_records()? == 0 {
                return Err(cut_off());
            }
        }
        Ok(())
    }
}

impl AsFd for Session {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Endpoint for Session {
    fn read(&mut self, input: &mut Vec<u8>) -> io::Result<usize> {
        self.shake_hands()?;
        loop {
            // Reading must go on while the other side is behind with its own.
            _ = self.send_records();
            let mut reader = self.connection.reader();
            match reader.fill_buf() {
                Ok(plain) => {
                    let size = plain.len();
                    input.extend_from_slice(plain);
                    reader.consume(size);
                    return Ok(size);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.receive_records()?,
                Err(_) => return Err(cut_off()),
            };
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        self.connection.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.shake_hands()?;
        self.send_records()
    }

    fn close_write(&mut self) -> io::Result<()> {
        self.connection.send_close_notify();
        self.send_records()?;
        self.socket.close_write()
    }

    fn awaited(&self, direction: Direction) -> Direction {
        match (self.connection.is_handshaking(), self.connection.wants_write()) {
            (false, _) => direction,
            (true, true) => Direction::Write,
            (true, false) => Direction::Read,
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        _ = self.close_write();
    }
}
