use std::{
    collections::VecDeque,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::CryptoProvider, pki_types::PrivateKeyDer},
};

#[derive(Clone, Debug)]
pub struct Mail {
    pub recipients: Vec<String>,
    pub data: Vec<u8>,
    /// The decoded argument of AUTH on its connection.
    pub login: Option<String>,
    pub at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Security {
    None,
    Starttls,
    Implicit,
}

#[derive(Default)]
pub struct Script {
    pub received: Vec<Mail>,
    /// Takes each mail in place of `received`.
    pub listener: Option<Box<dyn Fn(Mail) + Send>>,
    /// The next answers to a whole message: a reply line, or "drop".
    pub answers: VecDeque<&'static str>,
    pub delay: Duration,
    pub connections: usize,
}

/// An SMTP server that records what reaches it.
#[derive(Clone)]
pub struct Relay {
    pub url: String,
    /// Self-signed, for `localhost`.
    pub certificate: String,
    pub script: Arc<Mutex<Script>>,
    /// While this is true, a whole message gets no answer yet.
    pub is_holding: watch::Sender<bool>,
    security: Security,
    tls: TlsAcceptor,
}

impl Relay {
    pub async fn start(security: Security) -> Self {
        let (listener, made) = (
            TcpListener::bind("127.0.0.1:0").await.unwrap(),
            rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap(),
        );
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone())
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls = Arc::new(builder.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key).unwrap())
            .into();
        let port = listener.local_addr().unwrap().port();
        let url = match security {
            Security::None => format!("smtp://127.0.0.1:{port}?tls=none"),
            Security::Starttls => format!("smtp://localhost:{port}"),
            Security::Implicit => format!("smtps://localhost:{port}"),
        };
        let relay = Self {
            url,
            certificate: made.cert.pem(),
            script: Arc::default(),
            is_holding: watch::channel(false).0,
            security,
            tls,
        };
        let serving = relay.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serving.clone().greet(socket));
            }
        });
        relay
    }

    pub fn received(&self) -> Vec<Mail> {
        self.script.lock().received.clone()
    }

    async fn greet(self, mut socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        self.script.lock().connections += 1;
        if self.security != Security::Implicit {
            socket.write_all(b"220 relay\r\n").await?;
            self.converse(&mut socket).await?;
        }
        let mut secure = self.tls.accept(socket).await?;
        if self.security == Security::Implicit {
            secure.write_all(b"220 relay\r\n").await?;
        }
        self.converse(secure).await
    }

    /// Returns `Ok` when the client asks for TLS.
    async fn converse(&self, socket: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let (mut socket, mut line, mut recipients, mut login) =
            (BufReader::new(socket), String::new(), Vec::new(), None);
        loop {
            line.clear();
            socket.read_line(&mut line).await?;
            let answer = match &*line.get(..4).ok_or(io::ErrorKind::UnexpectedEof)?.to_ascii_uppercase() {
                "EHLO" if self.security == Security::None => "250-relay\r\n250-PIPELINING\r\n250 AUTH PLAIN XOAUTH2",
                "EHLO" => "250-relay\r\n250-STARTTLS\r\n250 AUTH PLAIN",
                "STAR" => return socket.write_all(b"220 go on\r\n").await,
                "AUTH" => {
                    login = Some(
                        String::from_utf8(BASE64_STANDARD.decode(line.trim().rsplit(' ').next().unwrap()).unwrap())
                            .unwrap(),
                    );
                    if login.as_ref().is_some_and(|login| login.contains("wrong")) {
                        "535 5.7.8 bad credentials"
                    } else {
                        "235 ok"
                    }
                }
                "RCPT" if line.contains("<gone@") => "550 5.1.1 no such user",
                "RCPT" => {
                    recipients.push(line.split(['<', '>']).nth(1).unwrap().to_owned());
                    "250 ok"
                }
                "DATA" => {
                    socket.write_all(b"354 go on\r\n").await?;
                    let data = read_message(&mut socket).await?;
                    self.take(Mail {
                        recipients: std::mem::take(&mut recipients),
                        data,
                        login: login.clone(),
                        at: Instant::now(),
                    })
                    .await?
                }
                _ => "250 ok",
            };
            socket.write_all(format!("{answer}\r\n").as_bytes()).await?;
        }
    }

    async fn take(&self, mail: Mail) -> io::Result<&'static str> {
        let (answer, delay) = {
            let mut script = self.script.lock();
            let answer = script.answers.pop_front().unwrap_or("250 queued as 1");
            match &script.listener {
                _ if answer.starts_with(['4', '5']) => {}
                Some(listener) => listener(mail),
                None => script.received.push(mail),
            }
            (answer, script.delay)
        };
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let _ = self.is_holding.subscribe().wait_for(|is_holding| !is_holding).await;
        if answer == "drop" { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(answer) }
    }
}

async fn read_message(socket: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<Vec<u8>> {
    let mut data = Vec::with_capacity(4096);
    loop {
        let start = data.len();
        socket.read_until(b'\n', &mut data).await?;
        match &data[start..] {
            b"" => return Err(io::ErrorKind::UnexpectedEof.into()),
            b".\r\n" => {
                return Ok({
                    data.truncate(start);
                    data
                });
            }
            [b'.', ..] => _ = data.remove(start),
            _ => {}
        }
    }
}
