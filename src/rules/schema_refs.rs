//! `schema-ref-denied` and `schema-ref-unreviewed`. Resolving a ref imports its module.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::finding::{Finding, Findings, Rule};
use crate::inputs::flow::{ClassRef, Flow};
use crate::policy::Policy;
use crate::policy::modules::{is_allowed, is_dotted_name};
use crate::text::words::{quote, quote_all};

/// Python 3.11's `sys.stdlib_module_names`, and later additions.
static STANDARD_MODULES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("python_modules.txt")
        .split_ascii_whitespace()
        .collect()
});
static BUILTIN_EXCEPTIONS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("python_exceptions.txt")
        .split_ascii_whitespace()
        .collect()
});

pub enum Standing {
    /// A built-in exception.
    Harmless,
    /// Completes "the ref …".
    Forbidden(String),
    UpToAllowlist,
}

pub fn standing(class_ref: &ClassRef) -> Standing {
    let forbidden = |why: &str| Standing::Forbidden(why.to_owned());
    let (module, class) = class_ref.text.split_once(':').unwrap_or_default();
    if module.starts_with('.') {
        return forbidden("is relative; name the module in full");
    }
    if !is_dotted_name(module) || !is_dotted_name(class) {
        return forbidden("is not of the form `module.path:Class`");
    }
    if module == "builtins" && class_ref.is_exception() {
        return if BUILTIN_EXCEPTIONS.contains(class) {
            Standing::Harmless
        } else {
            forbidden("is not a built-in exception")
        };
    }
    if let Some(dunder) = module
        .split('.')
        .chain(class.split('.'))
        .find(|part| part.starts_with("__") && part.ends_with("__"))
    {
        return Standing::Forbidden(format!(
            "reaches into Python's internals through {}",
            quote(dunder)
        ));
    }
    let package = module.split('.').next().unwrap_or_default();
    if !class_ref.is_exception() && STANDARD_MODULES.contains(package) {
        return Standing::Forbidden(format!(
            "imports {} from the standard library, which holds no Pydantic model",
            quote(package)
        ));
    }
    // Only a class holds a nested class, and classes are capitalised.
    let is_module = |part: &&str| part.trim_start_matches('_').starts_with(char::is_lowercase);
    match class.rsplit('.').skip(1).find(is_module) {
        Some(part) => Standing::Forbidden(format!(
            "leaves its module through the attribute {}",
            quote(part)
        )),
        None => Standing::UpToAllowlist,
    }
}

pub fn check(flow: &Flow, policy: &Policy, findings: &mut Findings) {
    for class_ref in &flow.refs {
        let denied = |why: &str| {
            let message = format!(
                "the ref {} in `{}` {why}",
                quote(&class_ref.text),
                class_ref.field
            );
            Finding::new(
                Rule::SchemaRefDenied,
                flow.source.at(class_ref.text.span),
                message,
            )
            .identity(&*class_ref.text)
        };
        match (standing(class_ref), &policy.allowed_modules) {
            (Standing::Forbidden(why), _) => {
                findings.push(denied(&why).help("no allowlist permits such a ref"))
            }
            (Standing::UpToAllowlist, Some(allowlist))
                if !is_allowed(class_ref.module(), allowlist) =>
            {
                let allowed = if allowlist.is_empty() {
                    "nothing".to_owned()
                } else {
                    quote_all(allowlist.iter().map(|entry| &**entry), "and")
                };
                findings.push(
                    denied(&format!(
                        "imports {}, which is not on the allowlist",
                        quote(class_ref.module())
                    ))
                    .label("resolving this runs the module's code")
                    .help(format!("`schema_refs.allow` permits {allowed}")),
                );
            }
            _ => {}
        }
    }
}

/// With no base, every ref is new.
pub fn check_unreviewed(
    head: &[&Flow],
    base: Option<&[&Flow]>,
    added_files: &[String],
    policy: &Policy,
    findings: &mut Findings,
) {
    if policy.allowed_modules.is_some() && added_files.is_empty() {
        return;
    }
    let known: HashSet<&str> = base
        .unwrap_or_default()
        .iter()
        .flat_map(|flow| &flow.refs)
        .map(|known| &*known.text)
        .collect();
    let added_modules = modules_of(added_files);
    for (flow, class_ref) in head
        .iter()
        .flat_map(|flow| flow.refs.iter().map(move |class_ref| (flow, class_ref)))
    {
        let (text, module) = (&class_ref.text, class_ref.module());
        let is_denied = policy
            .allowed_modules
            .as_ref()
            .is_some_and(|allowlist| !is_allowed(module, allowlist));
        if is_denied || !matches!(standing(class_ref), Standing::UpToAllowlist) {
            continue;
        }
        // Importing `a.b` also runs the package `a`.
        let mut imported = std::iter::once(module)
            .chain(module.rmatch_indices('.').map(|(end, _)| &module[..end]));
        let why = match imported.find_map(|name| added_modules.get(name)) {
            Some(file) => format!("runs {}, which this change adds", quote(file)),
            None if policy.allowed_modules.is_some() || known.contains(&**text) => continue,
            None => format!("imports {}, and no allowlist is set", quote(module)),
        };
        findings.push(Finding::new(
            Rule::SchemaRefUnreviewed,
            flow.source.at(text.span),
            format!("the ref {} {why}", quote(text)),
        ));
    }
}

/// Every name that each file could be imported by, since any folder above it may be on `sys.path`.
fn modules_of(files: &[String]) -> HashMap<String, &str> {
    const MOST_PARTS: usize = 12;
    let mut modules = HashMap::new();
    for file in files {
        let mut parts = file.rsplit('/');
        let stem = parts
            .next()
            .and_then(|name| name.split('.').next())
            .filter(|&stem| stem != "__init__");
        let mut name = String::new();
        for part in stem.into_iter().chain(parts).take(MOST_PARTS) {
            name = if name.is_empty() {
                part.to_owned()
            } else {
                format!("{part}.{name}")
            };
            modules.entry(name.clone()).or_insert(file.as_str());
        }
    }
    modules
}
