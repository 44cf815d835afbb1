//! Between a file's name and the key under which the manifest has its rules.
//!
//! A key is the declared name with `.json` or `.jsonl` added, as in release 0.1.0. So `config.toml`
//! has the key `config.toml.json`, and shares its rules with a file of that name.

use std::borrow::Cow;

use super::Contents;
use crate::format::name::FileName;
use crate::platform::disk::fold;
use crate::text::Format;

impl Contents {
    /// The key of the document in this file, whether or not the manifest has it.
    pub fn document_key<'a>(&'a self, file: &'a FileName) -> Cow<'a, FileName> {
        let is_declared = |key: &FileName| {
            self.documents.exact.contains_key(key) || self.collections().any(|it| it.name == *key)
        };
        let is_json = Format::of_name(file.as_str()) == Some(Format::Json);
        self.key_of(file, "json", is_json, is_declared)
    }

    pub(super) fn log_key<'a>(&'a self, file: &'a FileName) -> Cow<'a, FileName> {
        let is_jsonl = file.as_str().ends_with(".jsonl") || file.ending() == "jsonl";
        self.key_of(file, "jsonl", is_jsonl, |key| self.logs.exact.contains_key(key))
    }

    /// With `is_usual`, the file's ending is one that a key leaves out, such as `.jsonc` or `.JSON`.
    fn key_of<'a>(
        &'a self,
        file: &'a FileName,
        usual: &str,
        is_usual: bool,
        is_declared: impl Fn(&FileName) -> bool,
    ) -> Cow<'a, FileName> {
        let own = self.declared_spelling(file);
        if is_usual && (own.as_str().ends_with(usual) || is_declared(own)) {
            return Cow::Borrowed(own);
        }
        let added = self.declared_spelling(&file.with_ending(usual)).clone();
        if !is_usual || is_declared(&added) {
            return Cow::Owned(added);
        }
        let twin = self.declared_spelling(&file.without_ending().with_ending(usual)).clone();
        if is_declared(&twin) { Cow::Owned(twin) } else { Cow::Borrowed(own) }
    }

    /// The name as the manifest spells it, if the disk takes the two for the same.
    pub fn declared_spelling<'a>(&'a self, name: &'a FileName) -> &'a FileName {
        if !self.ignores_case {
            return name;
        }
        let folded = fold(name.as_str());
        let mut declared = self.document_keys().chain(self.logs.exact.keys());
        declared.find(|declared| fold(declared.as_str()) == folded).unwrap_or(name)
    }

    pub(super) fn document_keys(&self) -> impl Iterator<Item = &FileName> {
        self.documents.exact.keys().chain(self.collections().map(|list| &list.name))
    }

    /// The file that is created for the declaration under `key`.
    pub fn full_name(&self, key: &FileName) -> FileName {
        let bare = key.without_ending();
        let is_complete = match key.is_log() {
            true => bare.is_log(),
            false => Format::of_name(bare.as_str()).or_else(|| self.format_given(&bare)).is_some(),
        };
        if is_complete && !bare.has_json_ending() { bare } else { key.clone() }
    }

    /// The files of the documents that are declared without a glob.
    pub fn exact_documents(&self) -> impl Iterator<Item = FileName> {
        self.document_keys().flat_map(|key| self.files_of(key))
    }

    pub fn exact_logs(&self) -> impl Iterator<Item = FileName> {
        let claimed = self.logs.exact.iter().filter(|(_, spec)| spec.claims_the_log());
        claimed.flat_map(|(key, _)| self.files_of(key))
    }

    pub(super) fn files_of(&self, key: &FileName) -> impl Iterator<Item = FileName> + use<> {
        let full = Some(self.full_name(key)).filter(|full| full != key);
        [key.clone()].into_iter().chain(full)
    }

    /// Whether a declaration without a glob spells out this file's name.
    pub fn names_in_full(&self, file: &FileName) -> bool {
        self.exact_documents().chain(self.exact_logs()).any(|declared| declared == *file)
    }

    /// Whether a declaration that matches this file is surely about it. `chats/*` may well have
    /// been written without a thought of another program's `chats/notes.yml`.
    pub fn is_meant(&self, file: &FileName) -> bool {
        let is_in_glob = |glob: &String| glob.ends_with(&format!(".{}", file.ending()));
        let documents = self.documents.globbed.iter().map(|(glob, _)| glob);
        let mut globs = documents.chain(self.logs.globbed.iter().map(|(glob, _)| glob));
        file.has_json_ending()
            || self.names_in_full(file)
            || self.collection(file).is_some()
            || self.format_given(file).is_some()
            || globs.any(|glob| {
                is_in_glob(glob)
                    && super::Globs::new(&[glob], false).first_match(file.as_str()).is_some()
            })
    }
}
