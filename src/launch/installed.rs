//! What a server runs from the repository's own dependencies, whose version only a lockfile says.

use super::command::walks_of;
use super::package::{self, Ecosystem, Package};
use super::public::with_plain_variables;
use super::server::Server;
use super::ties::project_of;
use crate::shell::Invocation;
use crate::shell::programs::{Kind, identify, program_name};
use crate::text::file_types::is_code;
use crate::text::paths::joined;
use crate::text::words::is_among;

const FOLDER_OPTIONS: &str = "--directory --project --prefix --dir --cwd -C";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Installed {
    pub ecosystem: Ecosystem,
    /// From the root. Its lockfile is there or above.
    pub folder: String,
    pub name: String,
    pub named: Named,
}

/// What the name of an [`Installed`] is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Named {
    Package,
    /// A program or a module, whose package may have another name.
    Program,
    /// A package or a program if the project has one. If not, it is fetched, or is a script.
    Perhaps,
}

impl Installed {
    pub fn of(server: &Server) -> Vec<Self> {
        let cwd = server.entry.given("cwd").and_then(|cwd| cwd.as_str());
        let Some(folder) = inside(project_of(&server.source.path), cwd.unwrap_or(".")) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for walk in walks_of(server, &|_| None) {
            let mut folder = Some(folder.clone());
            for invocation in walk.invocations.iter().filter(|it| it.is_certain) {
                if let (true, Some(to)) = (invocation.changes_folder(), invocation.arguments.last())
                {
                    folder = folder.and_then(|from| inside(&from, to));
                } else if let Some(folder) = &folder {
                    all.extend(Self::by(invocation, folder));
                }
            }
        }
        all.sort();
        all.dedup();
        all
    }

    /// For one command that runs in `folder`.
    pub fn by(invocation: &Invocation, folder: &str) -> Vec<Self> {
        let by_path = by_path(invocation, folder).into_iter();
        by_path.chain(by_manager(invocation, folder)).collect()
    }

    /// As `tsx` in `npx tsx a.ts`. [`Self::by`] leaves it out, as it is not the server that it runs.
    pub fn interpreter(package: &Package, folder: &str) -> Option<Self> {
        let is_interpreter = package.may_be_installed() && identify(&package.name).1.runs_code();
        is_interpreter.then(|| Self {
            ecosystem: package.ecosystem,
            folder: folder.to_owned(),
            name: package.name.clone(),
            named: Named::Package,
        })
    }

    /// `None` for what only runs the project's own code, such as `tsx`.
    fn new(ecosystem: Ecosystem, folder: String, name: &str, named: Named) -> Option<Self> {
        let is_own_code = identify(name).1.runs_code()
            || named != Named::Package && !name.starts_with('@') && is_code(name);
        let name = match ecosystem {
            Ecosystem::Python => name.to_ascii_lowercase().replace(['_', '.'], "-"),
            _ => name.to_owned(),
        };
        (!is_own_code && !name.is_empty()).then_some(Self {
            ecosystem,
            folder,
            name,
            named,
        })
    }
}

/// `path` as seen from `folder`, unless it leads out of the repository.
fn inside(folder: &str, path: &str) -> Option<String> {
    let path = with_plain_variables(path).replace('\\', "/");
    let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
    match first {
        _ if first.starts_with('$') && (first.contains("PROJECT") || first.contains("PWD")) => {
            joined(folder, rest)
        }
        _ if path.starts_with(['/', '~', '$']) || first.ends_with(':') => None,
        _ => joined(folder, &path),
    }
}

/// As in `node node_modules/a/cli.js`, `node_modules/.bin/a` and `.venv/bin/python -m a`.
fn by_path(invocation: &Invocation, folder: &str) -> Option<Installed> {
    let runs_files = invocation.kind.runs_code() || invocation.name == "bun";
    let files = invocation.arguments.iter().filter(|_| runs_files);
    let mut paths = std::iter::once(&invocation.program).chain(files);
    paths.find_map(|path| {
        let path = path.replace('\\', "/");
        if let Some((above, _)) = path.split_once(".venv/") {
            let program = program_name(&path);
            let name = module_of(invocation).unwrap_or(&program);
            return Installed::new(
                Ecosystem::Python,
                inside(folder, above)?,
                name,
                Named::Program,
            );
        }
        let (above, _) = path.split_once("node_modules/")?;
        let mut parts = path.rsplit_once("node_modules/")?.1.split('/');
        let (name, named) = match parts.next()? {
            ".bin" => (program_name(parts.next()?), Named::Program),
            scope if scope.starts_with('@') => {
                (format!("{scope}/{}", parts.next()?), Named::Package)
            }
            name => (name.to_owned(), Named::Package),
        };
        Installed::new(Ecosystem::Npm, inside(folder, above)?, &name, named)
    })
}

fn module_of(invocation: &Invocation) -> Option<&str> {
    let mut pairs = invocation.arguments.windows(2);
    let pair = pairs.find(|pair| is_among(&pair[0], "-m --module"))?;
    Some(pair[1].trim_end_matches(".__main__"))
}

/// As in `npx --no-install a`, `pnpm exec a` and `uv run a`.
fn by_manager(invocation: &Invocation, folder: &str) -> Option<Installed> {
    let manager = invocation.name.as_str();
    let ecosystem = match manager {
        "npx" | "bunx" => Ecosystem::Npm,
        "uv" | "poetry" | "pdm" => Ecosystem::Python,
        _ if invocation.kind == Kind::PackageManager => Ecosystem::Npm,
        _ => return None,
    };
    let (operands, chosen_folder) = operands_of(invocation, ecosystem);
    let folder = inside(folder, chosen_folder.unwrap_or("."))?;
    let fetched = package::read(manager, &invocation.arguments).map(|run| run.packages);
    if let (Ecosystem::Npm, Some(package)) = (ecosystem, fetched.iter().flatten().next()) {
        let installed = Installed::new(ecosystem, folder, &package.name, Named::Perhaps);
        return installed.filter(|_| package.may_be_installed());
    }
    let (name, named) = match (manager, &operands[..]) {
        ("npx" | "bunx", [name, ..]) => (*name, Named::Program),
        (_, ["run", name, ..]) if ecosystem == Ecosystem::Python => {
            let is_python = identify(name).1.runs_code();
            let module = module_of(invocation).filter(|module| is_python || module == name);
            return match module {
                // With its dots, a module could be taken for a file of code.
                Some(module) => {
                    Installed::new(ecosystem, folder, &module.replace('.', "-"), Named::Program)
                }
                None => Installed::new(ecosystem, folder, name, Named::Program),
            };
        }
        _ if ecosystem == Ecosystem::Python => return None,
        (_, ["exec" | "x", name, ..]) => (*name, Named::Program),
        ("npm", _) | (_, ["dlx", ..]) => return None,
        (_, ["run", name, ..] | ["workspace", _, name, ..] | [name, ..]) => (*name, Named::Perhaps),
        _ => return None,
    };
    let is_path = name.contains('/') && !name.starts_with('@');
    Installed::new(ecosystem, folder, name, named).filter(|_| !is_path)
}

/// The first words that are neither options nor their values, and the folder that an option names.
fn operands_of(invocation: &Invocation, ecosystem: Ecosystem) -> (Vec<&str>, Option<&str>) {
    let (mut operands, mut folder) = (Vec::new(), None);
    let mut words = invocation.arguments.iter().map(|word| &**word);
    while let Some(word) = words.next() {
        let (option, attached) = word
            .split_once('=')
            .map_or((word, None), |(a, b)| (a, Some(b)));
        let is_verb = is_among(word, "run exec x workspace") || operands == ["workspace"];
        if is_among(option, FOLDER_OPTIONS) {
            folder = attached.or_else(|| words.next());
        } else if package::takes_value(ecosystem, word) && attached.is_none()
            || is_among(word, "--filter -F")
        {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(word);
            if !is_verb {
                break;
            }
        }
    }
    (operands, folder)
}
