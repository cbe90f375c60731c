//! Which pinned tool a step's name means. In a monorepo a flow means the nearest server of a name.

use std::collections::{HashMap, HashSet};

use crate::inputs::catalog::{Catalog, Tool};
use crate::text::paths::folders_above;
use crate::text::source::Place;

/// Bounds on hostile layouts: how many namesakes count, and how deep a folder tells them apart.
const MOST_NAMESAKES: usize = 16;
const DEEPEST_SCOPE: usize = 8;
const LONGEST_SERVER_NAME: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Pinned<'a> {
    pub catalog: &'a Catalog,
    pub tool: &'a Tool,
}

impl Pinned<'_> {
    pub fn place(&self) -> Place {
        self.catalog.source.at(self.tool.anchor())
    }
}

/// Pin files by the folders that hold them.
#[derive(Default)]
pub struct Servers<'a> {
    /// The least deep come first.
    pub all: Vec<&'a Catalog>,
    by_name: Index<'a>,
    by_tool: Index<'a>,
    folders: HashSet<&'a str>,
}

/// For a folder and a name, the pin files with that name that lie least deep under the folder.
#[derive(Default)]
struct Index<'a>(HashMap<(&'a str, &'a str), Vec<&'a Catalog>>);

impl<'a> Servers<'a> {
    pub fn new(catalogs: &[&'a Catalog]) -> Self {
        let mut servers = Self {
            all: catalogs.to_vec(),
            ..Self::default()
        };
        servers.all.sort_by_key(|catalog| depth(catalog));
        for &catalog in &servers.all {
            let too_deep = depth(catalog).saturating_sub(DEEPEST_SCOPE);
            for folder in folders_above(&catalog.path).skip(too_deep) {
                servers.folders.insert(folder);
                servers.by_name.add(folder, &catalog.server, catalog);
                for tool in &catalog.tools {
                    servers.by_tool.add(folder, &tool.name, catalog);
                }
            }
        }
        servers
    }

    /// The nearest folder above `path` that has pin files.
    pub fn scope_of<'p>(&self, path: &'p str) -> &'p str {
        folders_above(path)
            .find(|folder| self.folders.contains(folder))
            .unwrap_or_default()
    }

    /// The pins that a name means to the flow at `path`, or else the pinned server that lacks it.
    pub fn resolve(&self, path: &str, name: &str) -> Result<Vec<Pinned<'a>>, Option<&'a Catalog>> {
        let mut lacking = None;
        // Either part may itself hold underscores.
        let splits = 0..name.len().min(LONGEST_SERVER_NAME);
        for split in splits.filter(|&at| name.as_bytes()[at..].starts_with(b"__")) {
            let catalogs = self.by_name.nearest(path, &name[..split]);
            let found = pins_in(&catalogs, &name[split + 2..]);
            if !found.is_empty() {
                return Ok(found);
            }
            lacking = lacking.or(catalogs.first().copied());
        }
        let found = pins_in(&self.by_tool.nearest(path, name), name);
        if found.is_empty() {
            Err(lacking)
        } else {
            Ok(found)
        }
    }
}

impl<'a> Index<'a> {
    /// The least deep must be added first.
    fn add(&mut self, folder: &'a str, name: &'a str, catalog: &'a Catalog) {
        let nearest = self.0.entry((folder, name)).or_default();
        let is_as_near = nearest
            .first()
            .is_none_or(|first| depth(first) == depth(catalog));
        if is_as_near && nearest.len() < MOST_NAMESAKES {
            nearest.push(catalog);
        }
    }

    fn nearest(&self, path: &str, name: &str) -> Vec<&'a Catalog> {
        folders_above(path)
            .find_map(|folder| self.0.get(&(folder, name)))
            .cloned()
            .unwrap_or_default()
    }
}

fn depth(catalog: &Catalog) -> usize {
    catalog.path.matches('/').count()
}

fn pins_in<'a>(catalogs: &[&'a Catalog], name: &str) -> Vec<Pinned<'a>> {
    let pins = catalogs.iter().filter_map(|&catalog| {
        let tool = catalog.tool(name)?;
        Some(Pinned { catalog, tool })
    });
    pins.collect()
}
