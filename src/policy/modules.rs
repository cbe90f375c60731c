//! The allowlist of Python modules.

use crate::text::source::Text;
use crate::text::words::quote;

pub fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(|part| {
        part.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first))
            && part.chars().all(unicode_ident::is_xid_continue)
    })
}

/// An entry that is not a module's name would silently allow nothing.
pub fn check_allowlist_entry(entry: &str) -> Result<(), String> {
    if is_dotted_name(entry) {
        return Ok(());
    }
    Err(format!(
        "{} is not a module name; `pkg` allows `pkg` and every module under it",
        quote(entry)
    ))
}

/// Whole dotted parts match: `pkg` allows `pkg.sub`, not `pkgother`.
pub fn is_allowed(module: &str, allowlist: &[Text]) -> bool {
    let mut rests = allowlist
        .iter()
        .filter_map(|prefix| module.strip_prefix(&**prefix));
    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
}
