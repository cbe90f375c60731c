//! Screens what the server lists, and keeps the latest list to judge calls by.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::calls::Setback;
use super::request::{Client, Request};
use super::{Ports, Sender, Session, Wait};
use crate::guard::message::{self, CAPABILITIES_KEY, CLIENT_KEY, Message, Object, REVISION_KEY};
use crate::guard::pins::{Offer, Sighting};
use crate::inputs::catalog::ASK_FLAG;
use crate::inputs::shown::Section;
use crate::policy::{OnDrift, Permission};
use crate::text::words::{quote, shorten};

/// A server need not announce a change, so a list older than this, or than its own `ttlMs`, is
/// read again before a call.
const LIST_LIFETIME: Duration = Duration::from_secs(60);
/// Some servers announce a change with every reply. The last reading then serves the calls that
/// waited for it, and no others.
const MOST_READINGS: u32 = 3;
const MOST_PAGES: u32 = 1000;
const UNREADABLE: &str = "the server's reply is malformed, or clients would read it differently";

/// By name. It holds only pinned names, so a server cannot make it grow.
type Offers = HashMap<String, Sighting>;

#[derive(Default)]
pub struct Listing {
    pub offers: Offers,
    /// How many changes the server has announced.
    pub changes: u64,
    fresh_until: Option<Instant>,
    reading: Option<Reading>,
}

/// The guard's own reading of a list, while calls wait for it.
struct Reading {
    offers: Offers,
    lifetime: Duration,
    /// What a stateless server is told of the client.
    meta: Option<String>,
    changes_before: u64,
    attempts: u32,
    pages: u32,
    /// The one that asked for the page now awaited.
    cursor: Option<String>,
}

/// The field of a result that holds the list, and the field that names each item.
fn fields_of(section: Section) -> (&'static str, &'static str) {
    match section {
        Section::Prompts => ("prompts", "name"),
        Section::Skills => ("skills", "uri"),
        Section::ResourceTemplates => ("resourceTemplates", "uriTemplate"),
        Section::Tools | Section::Instructions | Section::Capabilities => ("tools", "name"),
    }
}

impl<P: Ports> Session<P> {
    pub(super) fn listing(&mut self, section: Section) -> &mut Listing {
        self.listings.entry(section).or_default()
    }

    pub(super) fn is_fresh(&mut self, section: Section) -> bool {
        Some(self.now) < self.listing(section).fresh_until
    }

    pub(super) fn forget_list(&mut self, section: Section) {
        let listing = self.listing(section);
        listing.changes += 1;
        listing.fresh_until = None;
    }

    pub(super) fn forget_lists(&mut self) {
        self.forget_list(Section::Tools);
        self.forget_list(Section::Prompts);
    }

    fn adopt(&mut self, section: Section, offers: Offers, lifetime: Duration) {
        let until = self.now + lifetime;
        let listing = self.listing(section);
        (listing.offers, listing.fresh_until) = (offers, Some(until));
    }

    /// The result without instructions that differ from the pinned ones.
    pub(super) fn screen_greeting(&mut self, result: &str) -> Result<String, &'static str> {
        let fields = Object::parse(result).ok_or(UNREADABLE)?;
        let instructions = fields.get("instructions").filter(|&text| text != "\"\"");
        Ok(match instructions {
            Some(text) if self.sight(Section::Instructions, "", text, false).is_err() => {
                fields.with(&[("instructions", None)])
            }
            _ => result.to_owned(),
        })
    }

    pub(super) fn screen_skill(&mut self, result: &str) -> Result<String, &'static str> {
        let skill = Object::parse(result).ok_or(UNREADABLE)?.get("skill");
        if let Some(skill) = skill.filter(|_| self.pins.covers(Section::Skills)) {
            self.sight(Section::Skills, &name_in(skill, "uri"), skill, false)?;
        }
        Ok(result.to_owned())
    }

    /// The result with only the items that the client may see.
    pub(super) fn screen_page(
        &mut self,
        section: Section,
        request: &Request,
        result: &str,
    ) -> Result<String, &'static str> {
        if !self.pins.covers(section) {
            return Ok(result.to_owned());
        }
        let (page, mut offers) = (Object::parse(result).ok_or(UNREADABLE)?, Offers::new());
        let items = self.read_page(section, &page, request.client.is_stateless, &mut offers)?;
        let mut shown = Vec::new();
        for (name, text) in items {
            match offers.get(&name) {
                Some(Ok(offer)) if section == Section::Tools => {
                    shown.push(self.arm(name, text, offer, request.client));
                }
                Some(Ok(_)) => shown.push(text.to_owned()),
                _ => {}
            }
        }
        let cursor = request.fields().object("params").get("cursor");
        let is_whole = cursor.is_none() && page.get("nextCursor").is_none();
        if is_whole && self.listing(section).changes == request.changes_before {
            self.adopt(section, offers, lifetime_of(&page));
        } else {
            self.listing(section).fresh_until = None;
        }
        let list = format!("[{}]", shown.join(","));
        Ok(page.with(&[(fields_of(section).0, Some(&list))]))
    }

    /// Adds the page's pinned items to `offers`, and returns the name and text of each.
    fn read_page<'a>(
        &mut self,
        section: Section,
        page: &Object<'a>,
        is_stateless: bool,
        offers: &mut Offers,
    ) -> Result<Vec<(String, &'a str)>, &'static str> {
        let (list, key) = fields_of(section);
        let mut named = Vec::new();
        for text in message::items(page.get(list).unwrap_or("[]")).ok_or(UNREADABLE)? {
            let name = name_in(text, key);
            let sighting = self.sight(section, &name, text, is_stateless);
            if !self.pins.has(section, &name) {
                continue;
            }
            // Of two items with one name, nobody knows which the server would run.
            if offers
                .get(&name)
                .is_none_or(|earlier| doubt(earlier) < doubt(&sighting))
            {
                offers.insert(name.clone(), sighting);
            }
            named.push((name, text));
        }
        Ok(named)
    }

    fn sight(&mut self, section: Section, name: &str, text: &str, is_stateless: bool) -> Sighting {
        let sighting = match message::tree(text) {
            Ok(live) => self.pins.sight(section, name, live, is_stateless),
            Err(_) => Err("clients would read its definition differently"),
        };
        let (verb, reason) = match &sighting {
            Err(objection) => ("hiding", *objection),
            Ok(offer) if offer.has_drifted && self.pins.policy.on_drift == OnDrift::Warn => {
                ("passing on", "it has changed since it was pinned")
            }
            Ok(_) => return sighting,
        };
        let subject = match section {
            Section::Instructions => section.noun().to_owned(),
            _ => format!("{} {}", section.noun(), quote(name)),
        };
        self.warn(format!(
            "{verb} the {subject}: {reason}; `flowpin drift` shows how, and `flowpin lock` accepts it"
        ));
        sighting
    }

    /// A tool's text for this client. Where the tool needs a person, Claude Code's flag is set if
    /// the guard cannot ask, and cleared if it can, so that the person is asked once.
    fn arm(&mut self, name: String, text: &str, offer: &Offer, client: Client) -> String {
        self.flagged.remove(&name);
        if !client.heeds_flag {
            return text.to_owned();
        }
        let terms = self.pins.terms(&name, offer);
        let would_run = terms.is_read_only || !self.settings.dry_run;
        let tool = Object::parse(text).unwrap_or_default();
        let meta = tool.object("_meta");
        let is_unasked = terms.ruling.permission() != Permission::Prompt || !would_run;
        if is_unasked || client.shows_forms && !meta.has(ASK_FLAG) {
            return text.to_owned();
        }
        let meta = meta.with(&[(ASK_FLAG, (!client.shows_forms).then_some("true"))]);
        if !client.shows_forms {
            self.flagged.insert(name);
        }
        tool.with(&[("_meta", Some(&meta))])
    }

    /// Starts a reading, unless one is under way.
    pub(super) fn read_list_for(&mut self, section: Section, request: &Request) {
        if self.listing(section).reading.is_some() {
            return;
        }
        let meta = request.client.is_stateless.then(|| {
            let meta = request.fields().object("params").object("_meta");
            let keys = [REVISION_KEY, CAPABILITIES_KEY, CLIENT_KEY];
            Object::default().with(&keys.map(|key| (key, meta.get(key))))
        });
        self.start_reading(section, meta, 1);
    }

    fn start_reading(&mut self, section: Section, meta: Option<String>, attempts: u32) {
        let reading = Reading {
            offers: Offers::new(),
            lifetime: LIST_LIFETIME,
            meta,
            changes_before: self.listing(section).changes,
            attempts,
            pages: 0,
            cursor: None,
        };
        self.ask_for_page(section, reading);
    }

    fn ask_for_page(&mut self, section: Section, mut reading: Reading) {
        let (id, method) = (self.own_id(), format!("{}/list", fields_of(section).0));
        let params = Object::default().with(&[
            ("cursor", reading.cursor.as_deref()),
            ("_meta", reading.meta.as_deref()),
        ]);
        let request = message::request(&id, &method, params);
        self.ports.to_server(&request, None);
        self.await_reply(id, Sender::Guard(section), Some(self.deadline()));
        reading.pages += 1;
        self.listing(section).reading = Some(reading);
    }

    pub(super) fn hear_own_page(&mut self, section: Section, reply: &Message) {
        let Some(mut reading) = self.listing(section).reading.take() else {
            return;
        };
        let is_overtaken = self.listing(section).changes != reading.changes_before;
        if is_overtaken && reading.attempts < MOST_READINGS {
            return self.start_reading(section, reading.meta, reading.attempts + 1);
        }
        match self.add_page(section, reply, &mut reading) {
            Ok(None) => {}
            Ok(_) if reading.pages == MOST_PAGES => {
                return self.abandon_reading(section, "it has too many pages", Setback::Lasting);
            }
            Ok(cursor) => return self.ask_for_page(section, Reading { cursor, ..reading }),
            Err(cause) => return self.abandon_reading(section, &cause, Setback::Lasting),
        }
        self.adopt(section, reading.offers, reading.lifetime);
        if is_overtaken {
            self.listing(section).fresh_until = None;
        }
        for request in self.waiting_for(section) {
            self.judge(section, request);
        }
    }

    /// Returns the next page's cursor. An empty one is valid, but some servers mean the end by it:
    /// those refuse it, or send it again.
    fn add_page(
        &mut self,
        section: Section,
        reply: &Message,
        reading: &mut Reading,
    ) -> Result<Option<String>, String> {
        let Some(result) = reply.fields.get("result") else {
            let error = shorten(reply.fields.get("error").unwrap_or("null"), 300);
            let is_at_end = reading.cursor.as_deref() == Some("\"\"");
            return is_at_end
                .then_some(None)
                .ok_or(format!("it answered {error}"));
        };
        let page = Object::parse(result).ok_or(UNREADABLE)?;
        self.read_page(section, &page, reading.meta.is_some(), &mut reading.offers)?;
        reading.lifetime = reading.lifetime.min(lifetime_of(&page));
        let next = page.get("nextCursor").map(str::to_owned);
        Ok(next.filter(|next| Some(next) != reading.cursor.as_ref()))
    }

    /// The calls that waited were never sent, so any of them may be tried again.
    pub(super) fn abandon_reading(&mut self, section: Section, cause: &str, setback: Setback) {
        self.listing(section).reading = None;
        let reason = format!("the server's list could not be read: {cause}");
        for request in self.waiting_for(section) {
            if let Some(request) = self.retry_if(setback != Setback::Lasting, request) {
                self.refuse(&request, &reason);
            }
        }
    }

    fn waiting_for(&mut self, section: Section) -> impl Iterator<Item = Request> + use<P> {
        let held = self.take_held(|wait, _| matches!(wait, Wait::List(list) if *list == section));
        held.into_iter().map(|(_, request)| request)
    }
}

fn lifetime_of(page: &Object) -> Duration {
    let stated = page.get("ttlMs").and_then(|text| text.parse::<f64>().ok());
    let stated = stated.map(|milliseconds| Duration::from_millis(milliseconds as u64));
    stated.unwrap_or(LIST_LIFETIME).min(LIST_LIFETIME)
}

fn name_in(item: &str, key: &str) -> String {
    let name = Object::parse(item).and_then(|item| item.string(key));
    name.unwrap_or_default().into_owned()
}

/// Greater for a sighting that is to be trusted less.
fn doubt(sighting: &Sighting) -> u8 {
    sighting
        .as_ref()
        .map_or(2, |offer| offer.has_drifted.into())
}
