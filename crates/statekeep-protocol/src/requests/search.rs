//! Searching and scanning many logs. Each front end streams the hits in its own way.

use statekeep::log::{Hit, Hits, Pattern, Search};
use statekeep::{Query, Result, Store};

use crate::{Json, arguments};

/// How many characters an excerpt has on each side of its match, and of the match at most.
const CONTEXT: usize = 40;

arguments! {
    /// Which logs, and how much of them.
    pub struct Extent {
        /// A pattern such as `chats/*`. The default is every log.
        glob: Option<String>,
        /// Paths to cut each record down to.
        select: Vec<String>,
        /// Only the first so many.
        limit: Option<u64>,
    }

    /// The records of many logs, newest log first.
    pub struct Scanning {
        extent: Extent,
        /// Conditions such as `role=user`, which must all hold.
        r#where: Query,
    }

    /// The records that have a text in one of their strings, newest log first.
    pub struct Searching {
        /// What to find. It matches what a string means, however JSON spells that.
        text: String,
        /// The text is a regular expression.
        regex: bool,
        /// Letter case counts.
        case_sensitive: bool,
        scanning: Scanning,
    }
}

impl Extent {
    pub fn search(self) -> Result<Search> {
        let search = self.glob.iter().fold(Search::new(), |search, glob| search.glob(glob));
        let search = self.limit.into_iter().fold(search, Search::limit);
        self.select.iter().try_fold(search, |search, path| search.select(path))
    }
}

impl Scanning {
    fn search(self) -> Result<Search> {
        self.extent.search()?.filter(self.r#where)
    }

    pub fn start(self, store: &Store) -> Result<HitTexts> {
        Ok(HitTexts {
            hits: store.search(&self.search()?)?,
            has_cursors: false,
            last_log: Default::default(),
        })
    }
}

impl Searching {
    pub fn pattern(&self) -> Result<Pattern> {
        let pattern = if self.regex { Pattern::regex } else { Pattern::text };
        pattern(&self.text, self.case_sensitive)
    }

    pub fn start(self, store: &Store) -> Result<HitTexts> {
        let pattern = self.pattern()?;
        let hits = store.search(&self.scanning.search()?.containing(pattern))?;
        Ok(HitTexts { hits, has_cursors: true, last_log: Default::default() })
    }
}

/// Hits as JSON text. No record is parsed a second time.
pub struct HitTexts {
    pub hits: Hits<Json>,
    has_cursors: bool,
    /// The last hit's log, and that name in JSON.
    last_log: (String, String),
}

impl Iterator for HitTexts {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let Hit { log, cursor, record, .. } = self.hits.next_text()?;
        if self.last_log.0 != log {
            self.last_log = (log.clone(), serde_json::Value::from(log).to_string());
        }
        let log = &self.last_log.1;
        Some(match self.has_cursors {
            true => format!(r#"{{"log":{log},"cursor":"{cursor}","record":{record}}}"#),
            false => [r#"{"log":"#, log, r#","record":"#, &record, "}"].concat(),
        })
    }
}

/// A record's first match, and what stands on each side of it, with an ellipsis for what is left out.
pub fn excerpt(pattern: &Pattern, record: &str) -> [String; 3] {
    let (text, at) = pattern.find_in(record).unwrap_or_default();
    let start = |text: &str| match text.char_indices().nth(CONTEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    };
    let before = match text[..at.start].char_indices().nth_back(CONTEXT) {
        Some((cut, c)) => format!("…{}", &text[cut + c.len_utf8()..at.start]),
        None => text[..at.start].to_owned(),
    };
    [before, start(&text[at.clone()]), start(&text[at.end..])]
}
