//! As much of an SMTP server as the demo needs. It delivers nowhere.

use std::{io, time::SystemTime};

use countersign_app::{CapturedMail, Mailbox};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

pub async fn run(listener: TcpListener, mailbox: Mailbox) {
    while let Ok((socket, _)) = listener.accept().await {
        tokio::spawn(converse(socket, mailbox.clone()));
    }
}

async fn converse(mut socket: TcpStream, mailbox: Mailbox) -> io::Result<()> {
    let (reader, mut writer) = socket.split();
    let (mut lines, mut recipients) = (BufReader::new(reader).lines(), Vec::new());
    writer.write_all(b"220 demo\r\n").await?;
    while let Some(command) = lines.next_line().await? {
        match command.get(..4) {
            Some("MAIL") => recipients.clear(),
            Some("RCPT") => recipients.extend(command.split(['<', '>']).nth(1).map(str::to_owned)),
            Some("DATA") => {
                writer.write_all(b"354 go on\r\n").await?;
                let mut data = Vec::new();
                while let Some(line) =
                    Some(lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?).filter(|line| line != ".")
                {
                    data.extend(line.strip_prefix('.').unwrap_or(&line).bytes().chain(*b"\r\n"));
                }
                mailbox.deliver(CapturedMail { at: SystemTime::now().into(), recipients: recipients.clone(), data });
            }
            _ => {}
        }
        writer.write_all(b"250 OK\r\n").await?;
    }
    Ok(())
}
