//! An image's digest, from the engine that has pulled it.

use anyhow::{Context, ensure};

use super::manager::Manager;
use super::{Answer, Question, is_spelt_with};
use crate::launch::contents::Contents;

pub async fn ask(question: &Question, manager: &Manager) -> Answer {
    let package = &question.package;
    let image = package.spec.trim().to_owned();
    ensure!(
        !image.starts_with('-') && is_spelt_with(&image, ".-_/:@"),
        "its image is not named in plain text"
    );
    // The engine itself holds an image to a digest in its name.
    let names: Vec<String> = if image.contains('@') {
        vec![image]
    } else {
        let operands = ["{{json .RepoDigests}}".to_owned(), image];
        let listed = manager.run(&package.runner, "image inspect --format", &operands);
        serde_json::from_str(&listed.await?).unwrap_or_default()
    };
    // What stands before the `@` names a registry.
    let digests = names
        .iter()
        .filter_map(|name| Some(name.split_once('@')?.1));
    let mut digests = digests.filter(|it| it.starts_with("sha") && is_spelt_with(it, ":"));
    let pinned = (digests.clone()).find(|&digest| question.pinned.as_deref() == Some(digest));
    let digest = pinned.or_else(|| digests.next());
    let digest = digest.context("its image was not pulled from a registry")?;
    Ok(Contents {
        resolved: (!package.is_pinned).then(|| digest.to_owned()),
        integrity: Some(digest.to_owned()),
        ..Contents::default()
    })
}
