//! Stands where envtest expects etcd. It stores nothing, but names its data directory to `kube-apiserver`, which keeps
//! its store there. The data so lives as long as it would with a real etcd, across restarts of the API server.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::time::Duration;

use super::value;
use crate::flags::Word;

const DATA_DIR_PATH: &str = "/coracle/data-dir";
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 16 << 10;

fn address(urls: &str) -> Option<&str> {
    Some(urls.split(',').next()?.strip_prefix("http://")?.trim_end_matches('/'))
}

pub fn run(flags: &[Word]) -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "coracle, standing in for etcd under envtest, takes --listen-client-urls=http://HOST:PORT \
        and --data-dir=DIR. Other flags are ignored.";
    if flags.iter().any(|flag| ["help", "version"].contains(&flag.name.as_str())) {
        return Ok(writeln!(io::stdout(), "{USAGE}")?);
    }
    let given = value(flags, "listen-client-urls").and_then(address).zip(value(flags, "data-dir"));
    let (address, data_dir) = given.ok_or(USAGE)?;
    let data_dir = std::path::absolute(data_dir)?.display().to_string();
    let listener = TcpListener::bind(address).map_err(|error| format!("cannot listen on {address:?}: {error}"))?;
    writeln!(io::stderr(), "{USAGE}")?;
    // A client that fails is the only one to suffer from it.
    listener.incoming().flatten().for_each(|client| drop(answer(client, &data_dir)));
    Ok(())
}

fn answer(mut client: TcpStream, data_dir: &str) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    let lines = BufReader::new((&client).take(MAX_BYTES)).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let (status, body) = match head.first().and_then(|request| request.split(' ').nth(1)) {
        Some("/health") => ("200 OK", r#"{"health":"true"}"#),
        Some(DATA_DIR_PATH) => ("200 OK", data_dir),
        _ => ("404 Not Found", "this is coracle, not etcd; set TEST_ASSET_ETCD to use a real one\n"),
    };
    client.write_all(format!("HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

/// The data directory of the stand-in at `urls`, or `None` if a real etcd is there.
pub(super) fn data_dir(urls: &str) -> io::Result<Option<PathBuf>> {
    let Some(address) = address(urls) else { return Ok(None) };
    // envtest waits for the stand-in before it goes on. A real etcd may still be starting.
    let Ok(mut server) = TcpStream::connect(address) else { return Ok(None) };
    let mut answer = String::new();
    server.set_read_timeout(Some(PATIENCE))?;
    server.write_all(format!("GET {DATA_DIR_PATH} HTTP/1.0\r\n\r\n").as_bytes())?;
    server.take(MAX_BYTES).read_to_string(&mut answer)?;
    let body = answer.strip_prefix("HTTP/1.0 200").and_then(|rest| rest.split_once("\r\n\r\n"));
    Ok(body.map(|(_, path)| path.into()))
}
