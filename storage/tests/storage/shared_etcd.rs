//! What only etcd has: other writers, revisions of several keys, and a network that fails.

use std::sync::Arc;
use std::time::Duration;

use coracle_storage::{At, Collection, Error, EtcdOptions, Options, Selection, Start, Store, allowing_stale};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::etcd_process::Etcd;
use crate::rig::*;

async fn connect(etcd: &EtcdOptions, options: Options) -> (Store, Collection) {
    let store = Store::connect(etcd, options).await.unwrap();
    let things = store.collection("things", Arc::new(Words { strict: true }));
    (store, things)
}

async fn all(things: &Collection) -> Vec<String> {
    entries(&things.list(&Selection::all(), At::Present, None).await.unwrap())
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Up,
    /// The next thing that the client sends arrives, and then its connection is cut without an answer.
    CutAfterSending,
    Down,
}

/// A way to etcd that the test can break.
async fn relay(etcd: &Etcd) -> (String, watch::Sender<Line>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, target, line) = (listener.local_addr().unwrap(), etcd.address.clone(), watch::Sender::new(Line::Up));
    let state = line.clone();
    tokio::spawn(async move {
        loop {
            let (client, server) = (listener.accept().await.unwrap().0, TcpStream::connect(&target).await.unwrap());
            tokio::spawn(carry(client, server, state.clone()));
        }
    });
    (address.to_string(), line)
}

async fn carry(mut client: TcpStream, mut server: TcpStream, line: watch::Sender<Line>) -> std::io::Result<()> {
    let (mut changes, mut question, mut answer) = (line.subscribe(), vec![0; 1 << 16], vec![0; 1 << 16]);
    while *changes.borrow_and_update() != Line::Down {
        tokio::select! {
            read = client.read(&mut question) => {
                let sent = Some(&question[..read?]).filter(|sent| !sent.is_empty()).ok_or(std::io::ErrorKind::BrokenPipe)?;
                server.write_all(sent).await?;
                if *line.borrow() == Line::CutAfterSending && sent.windows(6).any(|part| part == b"doomed") {
                    // The rest of the request may be in the next packet.
                    let _ = tokio::time::timeout(Duration::from_millis(300), tokio::io::copy(&mut client, &mut server)).await;
                    line.send_replace(Line::Up);
                    break;
                }
            }
            read = server.read(&mut answer) => {
                let got = Some(&answer[..read?]).filter(|got| !got.is_empty()).ok_or(std::io::ErrorKind::BrokenPipe)?;
                client.write_all(got).await?;
            }
            _ = changes.changed() => {}
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_write_of_one_store_is_in_the_next_read_of_another_whatever_else_is_written() {
    let etcd = Etcd::start().await;
    let (_one, here) = connect(&etcd.options("/a"), Cache::On.options()).await;
    let (_two, there) = connect(&etcd.options("/a"), Cache::On.options()).await;
    let (_stranger, elsewhere) = connect(&etcd.options("/ab"), Cache::On.options()).await;
    let mut watch = there.watch(Selection::all(), Start::Present).await.unwrap();
    for round in 0..30 {
        let written = put(&here, "k", &format!("red {round}")).await;
        let last = put(&elsewhere, "other", &format!("red {round}")).await;
        let page = there.list(&Selection::all(), At::Present, None).await.unwrap();
        assert_eq!((entries(&page), page.revision), (vec![format!("k=red {round}@{written}")], last));
    }
    assert_eq!(events(&mut watch, 30).await.len(), 30);
}

#[tokio::test]
async fn an_outage_that_outlasts_the_patience_is_an_error_and_leaves_no_gap() {
    let etcd = Etcd::start().await;
    let ((address, line), mut far) = (relay(&etcd).await, etcd.options("/a"));
    far.endpoints = vec![address];
    let mut impatient = Cache::On.options();
    impatient.etcd_patience = Duration::from_millis(200);
    let (store, things) = connect(&far, impatient).await;
    let (other, direct) = connect(&etcd.options("/a"), Cache::On.options()).await;
    put(&things, "a", "red").await;
    let mut watch = things.watch(Selection::all(), Start::Present).await.unwrap();
    until(|| store.stats().collections[0].cached).await;

    line.send_replace(Line::Down);
    until(|| store.health().is_err()).await;
    put(&direct, "a", "blue").await;
    assert!(matches!(things.get("a", None).await, Err(Error::Unavailable(_))));
    assert_eq!(allowing_stale(true, all(&things)).await, ["a=red@2"]);
    assert!(matches!(things.create("b", bytes("red"), None).await, Err(Error::Unavailable(_))));
    line.send_replace(Line::Up);
    expect(&mut watch, &["~a=blue@3"]).await;
    until(|| store.health().is_ok()).await;

    line.send_replace(Line::Down);
    put(&direct, "b", "red").await;
    other.compact(put(&direct, "c", "red").await).await.unwrap();
    line.send_replace(Line::Up);
    assert_eq!(failure(soon(watch.next()).await), "Expired 3 5");
    until(|| store.health().is_ok()).await;
    assert_eq!(all(&things).await, ["a=blue@3", "b=red@4", "c=red@5"]);
}

#[tokio::test]
async fn a_write_without_an_answer_is_not_sent_again() {
    let etcd = Etcd::start().await;
    let ((address, line), mut options) = (relay(&etcd).await, etcd.options("/a"));
    options.endpoints.insert(0, address);
    let (_store, things) = connect(&options, Cache::On.options()).await;
    line.send_replace(Line::CutAfterSending);
    let outcome = things.create("doomed", bytes("red"), None).await;
    assert!(matches!(outcome, Err(Error::OutcomeUnknown(_))), "{outcome:?}");
    line.send_replace(Line::Down);
    expect(&mut things.watch(Selection::all(), after(1)).await.unwrap(), &["+doomed=red@2"]).await;
}

#[tokio::test]
async fn an_etcd_that_goes_back_in_time_ends_the_watches() {
    let (etcd, earlier) = tokio::join!(Etcd::start(), Etcd::start());
    let mut options = etcd.options("/a");
    options.endpoints.push(earlier.address.clone());
    let (store, things) = connect(&options, Cache::On.options()).await;
    put(&things, "a", "red").await;
    let mut watch = things.watch(Selection::all(), Start::Present).await.unwrap();
    drop(etcd);
    assert_eq!(failure(soon(watch.next()).await), "Expired 2 1");
    until(|| store.health().is_ok()).await;
    assert!(all(&things).await.is_empty());
}

#[tokio::test]
async fn keys_that_expire_at_one_revision_all_reach_a_watch() {
    let etcd = Etcd::start().await;
    let (_store, things) = connect(&etcd.options("/a"), Cache::On.options()).await;
    let (_bare, uncached) = connect(&etcd.options("/a"), Cache::Off.options()).await;
    // Keys that are written together share a lease.
    let keys: Vec<String> = (0..300).map(|number| format!("k{number}")).collect();
    let creates = keys.iter().map(|key| things.create(key, bytes("red"), Some(Duration::from_secs(4))));
    futures_util::future::try_join_all(creates).await.unwrap();
    let mut watch = things.watch(Selection::all(), after(301)).await.unwrap();
    assert_eq!(events(&mut watch, 300).await.len(), 300);
    let (_late, replayed) = connect(&etcd.options("/a"), Cache::On.options()).await;
    for things in [uncached, replayed] {
        assert_eq!(events(&mut things.watch(Selection::all(), after(301)).await.unwrap(), 300).await.len(), 300);
    }
}

#[tokio::test]
async fn an_announced_compaction_holds_for_every_store() {
    let etcd = Etcd::start().await;
    let mut options = etcd.options("/a");
    options.compaction_key = Some("compacted".to_owned());
    let ((store, here), (_other, there)) =
        (connect(&options, Cache::On.options()).await, connect(&options, Cache::On.options()).await);
    assert!(all(&there).await.is_empty());
    put(&here, "a", "red").await;
    store.compact(put(&here, "a", "blue").await).await.unwrap();
    assert_eq!(failure(there.list(&Selection::all(), exact(2), None).await), "Expired 2 3");
}
