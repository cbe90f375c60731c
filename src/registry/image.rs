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
    let inspect = async |format: &str| {
        let operands = [format.to_owned(), image.clone()];
        (manager.run(&package.runner, "image inspect --format", &operands)).await
    };
    // The engine itself holds an image to a digest in its name.
    let names: Vec<String> = if image.contains('@') {
        vec![image.clone()]
    } else {
        serde_json::from_str(&inspect("{{json .RepoDigests}}").await?).unwrap_or_default()
    };
    // What stands before the `@` names a registry.
    let digests = names
        .iter()
        .filter_map(|name| Some(name.split_once('@')?.1));
    let mut digests =
        Vec::from_iter(digests.filter(|it| it.starts_with("sha") && is_spelt_with(it, ":")));
    if digests.len() > 1 {
        // Podman lists the digest for this machine's processor beside the one that all share.
        let own = inspect("{{.Digest}}").await.unwrap_or_default();
        digests.sort_by_key(|&it| (question.pinned.as_deref() != Some(it), it == own.trim()));
    }
    let digest = *digests
        .first()
        .context("its image was not pulled from a registry")?;
    Ok(Contents {
        resolved: (!package.is_pinned).then(|| digest.to_owned()),
        integrity: Some(digest.to_owned()),
        ..Contents::default()
    })
}
