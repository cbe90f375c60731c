//! The cookies of one session, which a load balancer uses to keep it on one node.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

const MOST_COOKIES: usize = 32;
const LONGEST_COOKIE: usize = 4096;

#[derive(Default)]
pub struct Cookies {
    jar: Jar,
    /// The jar has no bound of its own.
    slots: Mutex<HashSet<Slot>>,
}

/// Cookies that agree in all of this replace each other.
#[derive(PartialEq, Eq, Hash)]
struct Slot {
    name: String,
    /// Its `Path` and `Domain`, as written.
    scope: Vec<String>,
    /// The path that set it, which is the default for its own.
    set_by: String,
}

impl Cookies {
    pub fn header_for(&self, url: &Url) -> Option<HeaderValue> {
        self.jar.cookies(url)
    }

    /// Once the jar is full, only the cookies that are in it can be set.
    pub fn keep(&self, headers: &HeaderMap, url: &Url) {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let all = headers.get_all(SET_COOKIE).into_iter();
        for cookie in all.filter(|cookie| cookie.len() <= LONGEST_COOKIE) {
            let slot = Slot::of(&String::from_utf8_lossy(cookie.as_bytes()), url);
            if slots.len() < MOST_COOKIES || slots.contains(&slot) {
                slots.insert(slot);
                self.jar.set_cookies(&mut std::iter::once(cookie), url);
            }
        }
    }
}

impl Slot {
    fn of(cookie: &str, url: &Url) -> Self {
        let attributes = cookie.split(';').skip(1);
        let scope = attributes
            .filter(|pair| matches!(&*name_of(pair).to_ascii_lowercase(), "path" | "domain"));
        Self {
            name: name_of(cookie).to_owned(),
            scope: scope.map(str::to_owned).collect(),
            set_by: url.path().to_owned(),
        }
    }
}

fn name_of(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(name, _)| name).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_jar_takes_no_new_cookie_but_renews_an_old_one() {
        let (cookies, url) = (Cookies::default(), "https://a.example/mcp".parse().unwrap());
        for round in 0..100 {
            let set = [format!("node={round}; Path=/"), format!("c{round}=1")];
            let headers = set.map(|cookie| (SET_COOKIE, cookie.parse().unwrap()));
            cookies.keep(&HeaderMap::from_iter(headers), &url);
        }
        let header = cookies.header_for(&url).unwrap();
        let sent: Vec<&str> = header.to_str().unwrap().split("; ").collect();
        assert!(sent.len() == MOST_COOKIES && sent.contains(&"node=99"));
    }
}
