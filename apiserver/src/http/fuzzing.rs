//! A fuzz target for what is parsed in a request. The input is its first line, and then a text that is tried as an
//! `Accept` header and as a page that comes through a proxy.

use std::time::Duration;

use actix_web::http::Method;
use coracle_kinds::{Release, Verb};

use super::connect::links::Links;
use super::media::MediaRange;
use super::query::Query;
use super::{RequestInfo, options};
use crate::base::clean_path::clean;

fn request(line: &str) -> Option<()> {
    let (method, url) = line.split_once(' ')?;
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let query = Query::parse(query);
    let info = RequestInfo::new(&Method::from_bytes(method.as_bytes()).ok()?, path, &query);
    if let Some((target, verb)) = info.target.as_ref().zip(info.verb) {
        assert_eq!(info.right, Verb::as_str(verb), "a request is served as one verb and authorized as another");
        assert!(![&target.namespace, &target.plural, &target.name].iter().any(|part| part.contains('/')));
    }
    let cleaned = clean(&info.path);
    assert!(clean(&cleaned) == cleaned && !cleaned.contains("/../"));
    let watch = options::watch(&query, Release::default(), Duration::from_secs(1)).ok();
    assert!(watch.as_ref().is_none_or(|watch| !watch.timeout.is_zero()));
    let page = options::page(&query).ok();
    options::selectors(&query).ok().and(page.map(drop).or(watch.map(drop)))
}

pub(crate) fn run(input: &[u8]) -> Option<()> {
    let links = Links { root: "/proxy".to_owned(), backend: "pod:80".to_owned(), front: "server".to_owned() };
    let page = links.rewrite_page(input);
    assert!(page == input || input.contains(&b'<'), "a text without tags has been changed");
    let text = String::from_utf8_lossy(input);
    let (line, accept) = text.split_once('\n').unwrap_or((&text, ""));
    assert_eq!(MediaRange::ranked(accept).len(), accept.split(',').count());
    request(line)
}
