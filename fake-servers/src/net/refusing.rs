//! A loopback port that refuses connections, and that no other program is given meanwhile.
//!
//! A socket that is only bound won't do: macOS drops what is sent to it, and the dial hangs. The
//! near end of a connection holds its port too, and every system refuses a dial to that.

use std::{io, net::SocketAddr, time::Duration};

use tokio::{net::TcpStream, time::timeout};

/// A refusal on loopback is immediate. This is only for a machine that is very busy.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct RefusingPort {
    near: TcpStream,
    _far: TcpStream,
}

impl RefusingPort {
    pub(crate) async fn new() -> io::Result<Self> {
        let listener = super::listen()?;
        let near = super::bind()?.connect(listener.local_addr()?).await?;
        let (_far, _) = listener.accept().await?;
        Ok(Self { near, _far })
    }

    /// Its number, once a dial has shown that it refuses. No server sees a host try it, so a host
    /// that merely waited would pass untested.
    pub(crate) async fn proven(&self) -> io::Result<u16> {
        let address = self.near.local_addr()?;
        refuses(address, PATIENCE).await.map(|()| address.port())
    }
}

async fn refuses(address: SocketAddr, patience: Duration) -> io::Result<()> {
    let instead = match timeout(patience, TcpStream::connect(address)).await {
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => return Ok(()),
        Ok(Err(error)) => format!("failed otherwise: {error}"),
        Ok(Ok(_)) => "was accepted".into(),
        Err(_) => "got no answer, as when a firewall drops it".into(),
    };
    Err(io::Error::other(format!(
        "{address} should refuse connections, but a dial {instead}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_port_refuses_every_time_and_stays_taken() {
        let port = RefusingPort::new().await.unwrap();
        assert_eq!(port.proven().await.unwrap(), port.proven().await.unwrap());
        let rival = tokio::net::TcpSocket::new_v4().unwrap();
        assert!(rival.bind(port.near.local_addr().unwrap()).is_err());
    }

    #[tokio::test]
    async fn a_port_that_accepts_or_hangs_is_no_proof() {
        let listener = crate::net::bind().unwrap().listen(1).unwrap();
        let address = listener.local_addr().unwrap();
        let mut errors = Vec::new();
        // Once its queue is full, a listener drops what is sent to it.
        for _ in 0..4 {
            let error = refuses(address, Duration::from_millis(100)).await;
            errors.push(error.unwrap_err().to_string());
        }
        assert!(errors[0].contains("was accepted"), "{errors:?}");
        assert!(errors[3].contains("no answer"), "{errors:?}");
    }
}
